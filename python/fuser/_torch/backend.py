"""The entry point that `torch.compile(backend="fuser")` finds."""

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch
from torch.fx import GraphModule

from fuser._core import BoxedGraph
from fuser._torch import private
from fuser._torch.decompositions import get_decompositions
from fuser._torch.input_views import view_updated_inputs
from fuser._torch.saving import prefer_recomputing
from fuser._torch.seeds import seed_random_ops
from fuser._torch.shortcut import find_shortcut
from fuser._torch.translator import Translator


def compile_aten(
    module: GraphModule, inputs: Sequence[Any], replays: bool = False
) -> BoxedGraph:
    """Compiles a graph of functional ATen ops, with example values in its nodes."""
    private.decline_donations()
    seed_random_ops(module)
    allow_tf32 = torch.backends.cuda.matmul.fp32_precision == "tf32"
    compiled = Translator(module, inputs).translate(allow_tf32)
    compiled.replays = replays
    private.mark_boxed(compiled)
    return compiled


def _compile_forward(
    module: GraphModule, inputs: Sequence[Any], replays: bool
) -> BoxedGraph:
    view_updated_inputs(module)
    return compile_aten(module, inputs, replays)


def _partition(joint: GraphModule, *args: Any, **kwargs: Any) -> Any:
    seed_random_ops(joint)
    prefer_recomputing(joint)
    return private.partition(joint, *args, **kwargs)


def make_aot_options(replays: bool = False) -> dict[str, Any]:
    return {
        "fw_compiler": functools.partial(_compile_forward, replays=replays),
        "bw_compiler": functools.partial(compile_aten, replays=replays),
        "partition_fn": _partition,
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
    if options:
        raise ValueError(f"the fuser backend has no options {sorted(options)}")
    aot_options = make_aot_options(replays=mode == "reduce-overhead")
    is_plain_mode = not torch.is_grad_enabled() and not private.is_autocast_enabled()
    shortcut = None

    def compile_inference(graph: GraphModule, examples: Sequence[Any]) -> BoxedGraph:
        nonlocal shortcut
        compiled: BoxedGraph = aot_options["fw_compiler"](graph, examples)
        shortcut = find_shortcut(graph, compiled, inputs, is_plain_mode)
        return compiled

    wrap = private.aot_autograd(**aot_options, inference_compiler=compile_inference)
    wrapped = wrap(module, inputs)
    private.drop_profiler_range()
    return shortcut or wrapped
