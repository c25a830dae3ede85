"""Python's arithmetic on sizes, where the result is no size."""

import math
import operator
from collections.abc import Callable
from typing import Any

import torch

from fuser._core import DType, Expr, Extent, ops
from fuser._torch.lowerings.table import Op, lowers
from fuser._torch.types import UnsupportedError


def _on_scalars(function: Callable[..., Any]) -> Callable[..., Any]:
    def lower(op: Op, *args: Any) -> Any:
        return function(
            *(op.graph.scalar(x) if isinstance(x, Extent) else x for x in args)
        )

    return lower


_FUNCTIONS: dict[object, Callable[..., Any]] = {
    **{x: x for x in (operator.add, operator.sub, operator.mul, operator.neg)},
    operator.truediv: operator.truediv,
    operator.pow: operator.pow,
    torch.sym_float: lambda x: x * 1.0,
    torch.sym_max: ops.maximum,
    torch.sym_min: ops.minimum,
    torch.sym_sqrt: ops.sqrt,
    math.sqrt: ops.sqrt,
}
for target, function in _FUNCTIONS.items():
    lowers(target)(_on_scalars(function))


@lowers("_local_scalar_dense")
def _item(op: Op, x: Expr) -> Expr:
    example = op.examples()[0]
    # Anything else may be a size, or be checked by the ops that follow.
    if not isinstance(op.val, torch.SymFloat) or example.is_cuda or example.dim():
        raise UnsupportedError("the host must read it")
    return ops.item(x.to(DType.float64))
