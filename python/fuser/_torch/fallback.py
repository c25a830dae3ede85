"""Runs one node in PyTorch, from inside a program."""

import functools
import operator
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import torch
from torch.fx import Node, map_arg

from fuser._stats import fallbacks
from fuser._torch import private
from fuser._torch.nodes import is_op, namespace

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


def _find_fillers(
    arguments: Iterable[tuple[Any, Any]], positions: dict[Node, int]
) -> list[tuple[Any, Callable[[list[Any]], Any]]]:
    """The keys of the arguments that hold nodes, and how operands make them."""

    def fill(argument: Any, operands: list[Any]) -> Any:
        return map_arg(argument, lambda node: operands[positions[node]])

    return [
        (
            key,
            operator.itemgetter(positions[argument])
            if isinstance(argument, Node)
            else functools.partial(fill, argument),
        )
        for key, argument in arguments
        if _holds_nodes(argument)
    ]


def _holds_nodes(argument: Any) -> bool:
    nodes: list[Node] = []
    map_arg(argument, nodes.append)
    return bool(nodes)


class Fallback:
    """Takes the values of the node's inputs, and returns those at `paths`."""

    def __init__(self, node: Node, paths: Sequence[Path], owned: Sequence[int]) -> None:
        self._function: Any = node.target
        if isinstance(node.target, private.OpOverload):
            self._function = private.find_fastest_form(node.target)
        self._args, self._kwargs = [*node.args], {**node.kwargs}
        positions = {x: i for i, x in enumerate(node.all_input_nodes)}
        self._arg_fillers = _find_fillers(enumerate(node.args), positions)
        self._kwarg_fillers = _find_fillers(node.kwargs.items(), positions)
        self._paths = paths
        self._name = str(node.target) if is_op(node) else None
        # The program may write over the results that it owns. A custom op could
        # return a part of a buffer that it keeps.
        self._suspects = owned if is_op(node) and namespace(node) != "aten" else ()

    def __call__(self, operands: list[Any]) -> list[Any]:
        args, kwargs = self._args.copy(), self._kwargs.copy()
        for key, fill in self._arg_fillers:
            args[key] = fill(operands)
        for key, fill in self._kwarg_fillers:
            kwargs[key] = fill(operands)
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
