"""What a node of an ATen graph is and does, whatever the program makes of it."""

import re
from collections.abc import Iterable
from typing import Any

import torch
from torch.fx import Node

from fuser._torch import private


def suspend(*results: Any) -> Any:
    """In a joint graph, hands out the results and returns the tangents."""
    raise AssertionError("only a program can suspend")


def saved(tensor: torch.Tensor) -> torch.Tensor:
    """In a joint graph, a tensor as the backward pass finds it in memory."""
    return tensor


def example_of(node: Node) -> Any:
    return node.meta.get("val")


def tensors_in(value: object) -> list[torch.Tensor]:
    return [x for x in private.tree_leaves(value) if isinstance(x, torch.Tensor)]


def find_device(nodes: Iterable[Node]) -> torch.device:
    """The first GPU, or else the CPU."""
    devices = (x.device for node in nodes for x in tensors_in(example_of(node)))
    return next((x for x in devices if x.type == "cuda"), torch.device("cpu"))


def operand_tensors(node: Node) -> list[torch.Tensor]:
    return tensors_in([*map(example_of, node.all_input_nodes)])


def operand_storages(node: Node) -> set[int]:
    tensors = operand_tensors(node)
    return {private.storage_id(x) for x in tensors if x.layout == torch.strided}


def namespace(node: Node) -> str | None:
    return getattr(node.target, "namespace", None)


def is_op(node: Node) -> bool:
    """As opposed to a Python function."""
    return isinstance(node.target, private.OpOverload | private.HigherOrderOperator)


def is_collective(node: Node) -> bool:
    return "c10d" in (namespace(node) or "")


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
