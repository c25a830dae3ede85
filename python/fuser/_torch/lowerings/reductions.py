"""Ops that combine the elements along some dimensions."""

import math
from collections.abc import Callable, Sequence
from typing import Any

from fuser._core import Expr, ops
from fuser._torch.lowerings.table import Number, Op, count, is_number, lowers, widen
from fuser._torch.types import DTYPES, UnsupportedError

Dims = int | Sequence[int] | None


def _dims(x: Expr, dim: Dims) -> list[int]:
    """None and an empty list mean all, and a tensor of rank 0 takes 0 and -1."""
    given = [dim] if isinstance(dim, int) else dim
    return list(given if given and x.ndim else range(x.ndim))


def _in_result_type(reduce: Callable[..., Expr]) -> Callable[..., Expr]:
    def lower(
        op: Op, x: Expr, dim: Dims = None, keepdim: bool = False, dtype: Any = None
    ) -> Expr:
        return reduce(x.to(op.dtype), _dims(x, dim))

    return lower


def _position(reduce: Callable[..., Expr]) -> Callable[..., Expr]:
    return lambda op, x, dim=None, keepdim=False: reduce(x, _dims(x, dim))


def _with_position(
    extreme: Callable[..., Expr], position: Callable[..., Expr]
) -> Callable[..., tuple[Expr, Expr]]:
    return lambda op, x, dim, keepdim=False: (
        extreme(x, _dims(x, dim)),
        position(x, _dims(x, dim)),
    )


def _fold(reduce: Callable[..., Expr]) -> Callable[..., Expr]:
    """For these alone, an empty list means no dimension."""
    return lambda op, x, dim=None, keepdim=False: reduce(
        x, [] if dim == [] else _dims(x, dim)
    )


lowers("sum")(_in_result_type(ops.sum))
lowers("prod")(_in_result_type(ops.prod))
lowers("mean")(_in_result_type(ops.mean))
lowers("logsumexp")(_in_result_type(ops.logsumexp))
lowers("amax", "max.default")(_in_result_type(ops.amax))
lowers("amin", "min.default")(_in_result_type(ops.amin))
lowers("argmax")(_position(ops.argmax))
lowers("argmin")(_position(ops.argmin))
lowers("max.dim")(_with_position(ops.amax, ops.argmax))
lowers("min.dim")(_with_position(ops.amin, ops.argmin))
lowers("any")(_fold(ops.any))
lowers("all")(_fold(ops.all))


@lowers("var.correction")
def _var(
    op: Op, x: Expr, dim: Dims = None, correction: Any = None, keepdim: bool = False
) -> Expr:
    dims = _dims(x, dim)
    variance = ops.variance(widen(x), dims)
    if is_number(correction, 0):
        return variance
    total = op.graph.scalar(count([x.shape[d] for d in dims]))
    free = ops.maximum(total - (1 if correction is None else correction), 0)
    return variance * (total / free)


@lowers("var_mean.correction")
def _var_mean(op: Op, x: Expr, dim: Dims = None, **kwargs: Any) -> tuple[Expr, Expr]:
    return _var(op, x, dim, **kwargs), ops.mean(x, _dims(x, dim))


@lowers("cumsum")
def _cumsum(op: Op, x: Expr, dim: int, dtype: Any = None) -> Expr:
    return ops.cumsum(x, dim, op.dtype) if x.ndim else x


_NORMS: dict[float, Callable[[Expr], Expr]] = {
    1: lambda x: ops.sum(abs(x)),
    2: lambda x: ops.sqrt(ops.sum(x * x)),
    math.inf: lambda x: ops.amax(abs(x)),
}


@lowers("_foreach_norm")
def _norms(
    op: Op, tensors: Sequence[Expr], ord: Number = 2, dtype: Any = None
) -> list[Expr]:
    if not isinstance(ord, int | float) or ord not in _NORMS:
        raise UnsupportedError(f"a norm of order {ord}")
    parts = zip(tensors, op.val, strict=True)
    return [_NORMS[ord](widen(x.to(DTYPES[val.dtype]))) for x, val in parts]
