"""Ops that make tensors from numbers."""

from typing import Any

from fuser._core import DType, Expr
from fuser._torch.lowerings.table import Number, Op, lowers


@lowers(
    *("empty", "empty_like", "empty_permuted", "empty_strided"),
    *("new_empty", "new_empty_strided", "new_zeros", "zero", "zeros", "zeros_like"),
)
def _zeros(op: Op, *args: Any, **kwargs: Any) -> Expr:
    return op.full(0)


@lowers("new_ones", "ones", "ones_like")
def _ones(op: Op, *args: Any, **kwargs: Any) -> Expr:
    return op.full(1)


@lowers("fill", "full", "full_like", "new_full", "scalar_tensor")
def _full(op: Op, *args: Any, **kwargs: Any) -> Expr:
    return op.full(args[-1])


def _steps(op: Op, start: Number, step: Number) -> Expr:
    wide = DType.float64 if op.val.is_floating_point() else DType.int64
    exact = op.graph.iota(op.shape)
    if all(not isinstance(x, Expr | float) for x in (start, step)):
        return exact * step + start
    return exact.to(wide) * op.graph.full([], step, wide) + op.graph.full(
        [], start, wide
    )


@lowers("arange")
def _arange(op: Op, *bounds: Number, **kwargs: Any) -> Expr:
    start = bounds[0] if len(bounds) > 1 else 0
    return _steps(op, start, bounds[2] if len(bounds) > 2 else kwargs.get("step", 1))


@lowers("prims::iota")
def _iota(
    op: Op, length: Number, *, start: Number, step: Number, **kwargs: Any
) -> Expr:
    return _steps(op, start, step)
