"""Runs one node in PyTorch, from inside a program."""

import functools
import operator
from collections.abc import Iterator, Sequence
from typing import Any

import torch
from torch.fx import Node, map_arg

from fuser._stats import fallbacks
from fuser._torch import private
from fuser._torch.nodes import namespace

Path = tuple[Any, ...]


def find_results(node: Node, path: Path = ()) -> Iterator[tuple[Node, Path]]:
    """The nodes that unpack a node's result, each with its keys in that."""
    parts = [
        user
        for user in node.users
        if user.target is operator.getitem and not isinstance(user.args[1], Node)
    ]
    if len(parts) < len(node.users):
        yield node, path
        return
    for part in parts:
        yield from find_results(part, (*path, part.args[1]))


def fetch(operands: list[Any]) -> list[Any]:
    """Brings in what an earlier call has made."""
    return operands


def fetch_element(operands: list[Any]) -> list[Any]:
    return [operands[0].item()]


class Fallback:
    """Takes the values of the node's inputs, and returns those at `paths`."""

    def __init__(self, node: Node, paths: Sequence[Path], owned: Sequence[int]) -> None:
        self._function: Any = node.target
        self._arguments = node.args, node.kwargs
        self._inputs = node.all_input_nodes
        self._paths = paths
        is_op = isinstance(
            node.target, private.OpOverload | private.HigherOrderOperator
        )
        self._name = str(node.target) if is_op else None
        # The program may write over the results that it owns. A custom op could
        # return a part of a buffer that it keeps.
        self._suspects = owned if is_op and namespace(node) != "aten" else ()

    def __call__(self, operands: list[Any]) -> list[Any]:
        values = dict(zip(self._inputs, operands, strict=True))
        args, kwargs = map_arg(self._arguments, values.__getitem__)
        if self._name:
            fallbacks[self._name] += 1
        whole = self._function(*args, **kwargs)
        results = [functools.reduce(operator.getitem, x, whole) for x in self._paths]
        for i in self._suspects:
            if isinstance(results[i], torch.Tensor) and private.shares_storage(
                results[i]
            ):
                results[i] = results[i].clone()
        return results
