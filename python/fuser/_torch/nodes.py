"""What a node of an ATen graph is and does, whatever the program makes of it."""

import re
from typing import Any

import torch
from torch.fx import Node

from fuser._torch import private


def example_of(node: Node) -> Any:
    return node.meta.get("val")


def tensors_in(value: object) -> list[torch.Tensor]:
    return [x for x in private.tree_leaves(value) if isinstance(x, torch.Tensor)]


def operand_tensors(node: Node) -> list[torch.Tensor]:
    return tensors_in([*map(example_of, node.all_input_nodes)])


def operand_storages(node: Node) -> set[int]:
    tensors = operand_tensors(node)
    return {private.storage_id(x) for x in tensors if x.layout == torch.strided}


def namespace(node: Node) -> str | None:
    return getattr(node.target, "namespace", None)


def is_asynchronous(node: Node) -> bool:
    """Whether it uses its operands and its result until another op waits."""
    return namespace(node) == "_c10d_functional" and "wait" not in str(node.target)


def is_update(node: Node) -> bool:
    """Whether it is one of the mutations of inputs that end a functional graph."""
    return (
        node.target is torch.ops.aten.copy_.default
        and getattr(node.args[0], "op", None) == "placeholder"
        and all(user.op == "output" for user in node.users)
    )


def has_effects(node: Node) -> bool:
    """Whether it changes what the kernels around it would read, or their stream."""
    if private.mutates(node.target):
        return not is_update(node)
    return namespace(node) == "streams"


def may_be_token(tensor: torch.Tensor) -> bool:
    """Whether it may be a generator's state or a library's reserve, for which the
    example's device and sizes need not be the real ones."""
    count = tensor.numel()
    return isinstance(count, int) and count <= (0 if tensor.is_floating_point() else 2)


def locate(node: Node) -> str:
    frames = re.findall(r'File "(.*)", line (\d+)', node.meta.get("stack_trace") or "")
    return ":".join(frames[-1]) if frames else node.name
