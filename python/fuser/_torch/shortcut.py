"""Calls inference graphs without AOTAutograd's wrappers, where those do nothing."""

from collections.abc import Callable, Sequence
from typing import Any

from torch.fx import GraphModule

from fuser._core import BoxedGraph
from fuser._torch import private
from fuser._torch.nodes import namespace

_BUILT_IN = None, "aten", "prims"


def find_shortcut(
    module: GraphModule,
    compiled: BoxedGraph,
    given: Sequence[type],
    is_plain_mode: bool,
) -> Callable[..., Any] | None:
    """What can stand for the wrappers around the graph that has just compiled.
    `given` holds the types of what Dynamo passes to those, and `is_plain_mode`
    says that it guards autograd and autocast to be off."""
    dynamic = private.find_dynamic_outputs()
    # The wrappers merge inputs that are the same or overlap, and unpack lists.
    takes_given = len(module.graph.find_nodes(op="placeholder")) == len(given)
    if dynamic is None or not takes_given:
        return None
    if any(issubclass(x, list | tuple | dict) for x in given):
        return None
    # They also run PyTorch's ops in the plain mode, and check custom ops.
    is_built_in = all(namespace(x) in _BUILT_IN for x in module.graph.nodes)
    if compiled.calls_back and not (is_plain_mode and is_built_in):
        return None

    run, marks = compiled.__call__, [*dynamic.items()]

    def call(*args: Any) -> list[Any]:
        outputs = run([*args])
        for position, axes in marks:
            private.mark_dynamic(outputs[position], axes)
        return outputs

    return call
