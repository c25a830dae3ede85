"""Tells PyTorch's partitioner what the backward graph should compute again.

The partitioner saves whatever a matrix product of the backward graph reads, and
the result of any op that it does not know to be cheap.
"""

import torch
from torch.fx import GraphModule, Node
from torch.utils.checkpoint import CheckpointPolicy

from fuser._torch.nodes import example_of

aten = torch.ops.aten
_PRODUCTS = (aten.mm.default, aten.addmm.default)
_RESHAPES = (aten.view.default, aten._unsafe_view.default)
_SOFTMAXES = (aten._softmax.default, aten._log_softmax.default)


def _is_backward(node: Node) -> bool:
    return node.meta.get("partitioner_tag") == "is_backward"


def _is_pointwise(node: Node) -> bool:
    return torch.Tag.pointwise in getattr(node.target, "tags", ())


def _feeds_product(node: Node) -> bool:
    return any(
        user.target in _PRODUCTS or (user.target in _RESHAPES and _feeds_product(user))
        for user in node.users
    )


def _costs_only_a_store(node: Node) -> bool:
    """Whether a backward kernel has all its operands at hand, as for an activation."""
    return (
        _is_pointwise(node)
        and _feeds_product(node)
        and all(
            any(_is_backward(user) and _is_pointwise(user) for user in operand.users)
            for operand in node.all_input_nodes
        )
    )


def _widens_rows(node: Node) -> bool:
    """Whether it is a softmax whose source takes less memory than its result."""
    if node.target not in _SOFTMAXES:
        return False
    source = node.all_input_nodes[0]
    while source.target in (*_RESHAPES, aten._to_copy.default):
        source = source.all_input_nodes[0]
    narrow, wide = example_of(source), example_of(node)
    return bool(narrow.device == wide.device and narrow.itemsize < wide.itemsize)


def prefer_recomputing(joint: GraphModule) -> None:
    for node in joint.graph.nodes:
        if not _is_backward(node) and (_costs_only_a_store(node) or _widens_rows(node)):
            node.meta.setdefault("recompute", CheckpointPolicy.PREFER_RECOMPUTE)
