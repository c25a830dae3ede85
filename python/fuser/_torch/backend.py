"""The entry point that `torch.compile(backend="fuser")` finds."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch
from torch.fx import GraphModule

from fuser._core import BoxedGraph
from fuser._torch import private
from fuser._torch.budget.halves import Halves
from fuser._torch.budget.step import Step, wrap_inference
from fuser._torch.decompositions import get_decompositions
from fuser._torch.input_views import view_updated_inputs
from fuser._torch.nodes import find_device
from fuser._torch.options import Options
from fuser._torch.saving import prefer_recomputing
from fuser._torch.seeds import seed_random_ops
from fuser._torch.shortcut import find_shortcut
from fuser._torch.translator import Translator


def _allows_tf32() -> bool:
    return bool(torch.backends.cuda.matmul.fp32_precision == "tf32")


def compile_aten(
    module: GraphModule, inputs: Sequence[Any], replays: bool = False
) -> BoxedGraph:
    """Compiles a graph of functional ATen ops, with example values in its nodes."""
    private.decline_donations()
    seed_random_ops(module)
    compiled = Translator(module, inputs).translate(_allows_tf32())
    compiled.replays = replays
    private.mark_boxed(compiled)
    return compiled


def make_aot_options(
    options: Options | None = None, replays: bool = False
) -> dict[str, Any]:
    """For the compilation of one graph."""
    options = options or Options()
    step: Step | None = None

    def partition(joint: GraphModule, *args: Any, **kwargs: Any) -> Any:
        nonlocal step
        seed_random_ops(joint)
        prefer_recomputing(joint)
        forward, backward = private.partition(joint, *args, **kwargs)
        halves = Halves(forward, backward, kwargs["num_fwd_outputs"])
        if options.may_have_budget:
            halves.add_carrier()
        step = Step(halves, options, _allows_tf32())
        return forward, backward

    def compile_forward(module: GraphModule, inputs: Sequence[Any]) -> Any:
        view_updated_inputs(module)
        compiled = compile_aten(module, inputs, replays)
        if step:
            return step.wrap_forward(compiled)
        return wrap_inference(compiled, options, find_device(module.graph.nodes))

    def compile_backward(module: GraphModule, inputs: Sequence[Any]) -> Any:
        compiled = compile_aten(module, inputs, replays)
        return step.wrap_backward(compiled) if step else compiled

    return {
        "fw_compiler": compile_forward,
        "bw_compiler": compile_backward,
        "partition_fn": partition,
        "decompositions": get_decompositions(),
        "keep_inference_input_mutations": True,
    }


def compile_graph(
    module: GraphModule,
    inputs: Sequence[Any],
    *,
    mode: str | None = None,
    options: Mapping[str, Any] | None = None,
) -> Callable[..., Any]:
    """Compiles a graph that Dynamo has captured. The modes are Inductor's."""
    aot_options = make_aot_options(Options(options), replays=mode == "reduce-overhead")
    is_plain_mode = not torch.is_grad_enabled() and not private.is_autocast_enabled()
    # AOTAutograd keeps its compilers, which must not keep the first call's inputs.
    kinds, shortcut = [*map(type, inputs)], None

    def compile_inference(graph: GraphModule, examples: Sequence[Any]) -> Any:
        nonlocal shortcut
        compiled = aot_options["fw_compiler"](graph, examples)
        if isinstance(compiled, BoxedGraph):
            shortcut = find_shortcut(graph, compiled, kinds, is_plain_mode)
        return compiled

    wrap = private.aot_autograd(**aot_options, inference_compiler=compile_inference)
    wrapped = wrap(module, inputs)
    private.drop_profiler_range()
    return shortcut or wrapped
