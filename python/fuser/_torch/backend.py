"""The entry point that `torch.compile(backend="fuser")` finds."""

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
from fuser._torch.translator import Translator


def compile_aten(module: GraphModule, inputs: Sequence[Any]) -> BoxedGraph:
    """Compiles a graph of functional ATen ops, with example values in its nodes."""
    private.decline_donations()
    seed_random_ops(module)
    allow_tf32 = torch.backends.cuda.matmul.fp32_precision == "tf32"
    compiled = Translator(module, inputs).translate(allow_tf32)
    private.mark_boxed(compiled)
    return compiled


def _compile_forward(module: GraphModule, inputs: Sequence[Any]) -> BoxedGraph:
    view_updated_inputs(module)
    return compile_aten(module, inputs)


def _partition(joint: GraphModule, *args: Any, **kwargs: Any) -> Any:
    seed_random_ops(joint)
    prefer_recomputing(joint)
    return private.partition(joint, *args, **kwargs)


AOT_OPTIONS = {
    "fw_compiler": _compile_forward,
    "bw_compiler": compile_aten,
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
    return private.aot_autograd(**AOT_OPTIONS)(module, inputs)
