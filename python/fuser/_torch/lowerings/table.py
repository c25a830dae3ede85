"""What a lowering is, and how a node finds its own.

A lowering takes an `Op` and then the arguments of the op's schema, with `Expr`s
for tensors. Its result is converted and reshaped to the type that PyTorch
expects. It declines by raising `UnsupportedError`, or by not taking the
arguments.
"""

import functools
import operator
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import torch
from torch.fx import Node, map_arg
from torch.fx.experimental.symbolic_shapes import (
    guard_or_false,
    guard_or_true,
    statically_known_true,
)

from fuser._core import DType, Expr, Extent, Graph, ops, same_size
from fuser._errors import InvalidProgramError
from fuser._torch import private
from fuser._torch.nodes import tensors_in
from fuser._torch.sizes import Size, Sizes
from fuser._torch.types import DTYPES, UnsupportedError

Function = TypeVar("Function", bound=Callable[..., Any])
Number = Expr | Extent | float


@dataclass(frozen=True)
class Op:
    """The node that is being lowered."""

    graph: Graph
    sizes: Sizes
    node: Node
    val: Any
    """An example of its result."""

    @property
    def dtype(self) -> DType:
        return DTYPES[self.val.dtype]

    @property
    def shape(self) -> list[Size]:
        return self.sizes.shape(self.val)

    def examples(self) -> tuple[Any, ...]:
        """The positional arguments, with PyTorch's own tensors and sizes."""
        return tuple(map_arg(self.node.args, lambda node: node.meta["val"]))

    def full(self, value: Number) -> Expr:
        return self.graph.full(self.shape, value, self.dtype)

    def expand(self, x: Expr) -> Expr:
        """Broadcasts to the result's shape."""
        return ops.broadcast(x, self.shape)

    def fit(self, x: Any) -> Expr:
        x = x.to(self.dtype)
        if len(x.shape) == self.val.dim() and all(map(same_size, x.shape, self.shape)):
            return x  # type: ignore[no-any-return]
        return ops.reshape(x, self.shape)


def decide(condition: Any) -> bool:
    """Settles a condition on sizes. Dynamo compiles again if it ever changes."""
    if (outcome := guard_or_false(condition)) != guard_or_true(condition):
        raise UnsupportedError(f"{condition} depends on data")
    return outcome


def count(shape: Sequence[Size]) -> Size:
    return functools.reduce(operator.mul, shape, 1)


def flatten(x: Expr) -> Expr:
    return ops.reshape(x, [count(x.shape)])


def with_axis(x: Expr) -> Expr:
    """PyTorch lets a tensor of rank 0 have the axis 0."""
    return x if x.ndim else flatten(x)


def widen(x: Any) -> Any:
    """To the type in which PyTorch computes on narrow floats."""
    is_narrow = isinstance(x, Expr) and x.dtype in (DType.float16, DType.bfloat16)
    return x.to(DType.float32) if is_narrow else x


def is_number(x: object, number: float) -> bool:
    return isinstance(x, int | float) and x == number


@dataclass(frozen=True)
class Lowering:
    function: Callable[..., Any]
    is_view: bool = False
    """Whether PyTorch's results are views of the first argument."""

    def apply(self, op: Op, values: Mapping[Node, Any]) -> Any:
        try:
            return self._apply(op, values)
        except InvalidProgramError:
            return self._apply(op, _unify_sizes(op, values))

    def _apply(self, op: Op, values: Mapping[Node, Any]) -> Any:
        args, kwargs = map_arg((op.node.args, op.node.kwargs), values.__getitem__)
        result = self.function(op, *args, **kwargs)
        operands = [x for x in values.values() if isinstance(x, Expr)]
        if not isinstance(op.val, tuple | list):
            return self._finish(op, result, operands)
        return [
            None if val is None else self._finish(replace(op, val=val), x, operands)
            for val, x in zip(op.val, result, strict=True)
        ]

    def _finish(self, op: Op, result: Any, operands: list[Expr]) -> Any:
        if not isinstance(op.val, torch.Tensor):
            return result
        if self.is_view:
            return op.fit(result)
        if any(same_size(size, 0) for size in op.shape):
            return op.full(0)
        fitted = op.fit(result)
        is_shared = any(ops.share_memory(fitted, x) for x in operands)
        return ops.copy(fitted) if is_shared else fitted


def _unify_sizes(op: Op, values: Mapping[Node, Any]) -> dict[Node, Any]:
    """Gives one form to the sizes that only PyTorch's guards show to be equal."""
    seen = [size for result in tensors_in(op.val) for size in result.shape]

    def unify(size: Any) -> Size:
        seen.append(size)
        return op.sizes(next(x for x in seen if statically_known_true(x == size)))

    return {
        node: ops.reshape(value, [unify(size) for size in node.meta["val"].shape])
        if isinstance(value, Expr) and value.ndim
        else value
        for node, value in values.items()
    }


_TABLE: dict[object, Lowering] = {}


def lowers(*targets: object, is_view: bool = False) -> Callable[[Function], Function]:
    """Registers for functions, and for ops named as "sum", or as "max.dim"."""

    def register(function: Function) -> Function:
        _TABLE.update(dict.fromkeys(targets, Lowering(function, is_view)))
        return function

    return register


def _for_each(function: Callable[..., Any]) -> Lowering:
    def lower(op: Op, *args: Any, **kwargs: Any) -> list[Any]:
        return [
            function(
                replace(op, val=val),
                *(x[i] if isinstance(x, list) else x for x in args),
                **kwargs,
            )
            for i, val in enumerate(op.val)
        ]

    return Lowering(lower)


@functools.cache
def find_lowering(target: object) -> Lowering | None:
    if not isinstance(target, private.OpOverload):
        return _TABLE.get(target)
    name, overload = private.overload_name(target)
    if target.namespace != "aten":
        name = f"{target.namespace}::{name}"
    if found := _TABLE.get(f"{name}.{overload}") or _TABLE.get(name):
        return found
    # That overload packs a number for each tensor into one tensor.
    if name.startswith("_foreach_addc") and overload == "Tensor":
        return None
    single = _TABLE.get(name.removeprefix("_foreach_"))
    return single and _for_each(single.function)
