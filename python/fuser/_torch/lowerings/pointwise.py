"""Ops that compute each element from the elements at its position."""

import ctypes
import math
import operator
from collections.abc import Callable
from typing import Any

import torch

from fuser._core import DType, Expr, ops
from fuser._torch.lowerings.table import Op, is_number, lowers, widen
from fuser._torch.types import DTYPES

_FLOATS = (DType.float16, DType.bfloat16, DType.float32, DType.float64)


def _promote(op: Op, *operands: Any) -> list[Any]:
    """Converts the tensors to the result's type. Like a number, a wider tensor of
    rank 0 keeps a float32's precision, since Python's floats arrive as those."""
    tensors = [x for x in operands if isinstance(x, Expr)]
    dtype = op.dtype
    if dtype in _FLOATS[:2] and any(not x.ndim and x.dtype != dtype for x in tensors):
        dtype = DType.float32
    return [x.to(dtype) if isinstance(x, Expr) else x for x in operands]


def _promoted(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda op, *args: function(*_promote(op, *args))


def _widened(function: Callable[..., Any]) -> Callable[..., Any]:
    """For a formula of several steps, which rounds once."""
    return lambda op, *args, **kwargs: function(
        *map(widen, _promote(op, *args)), **kwargs
    )


def _as_given(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda op, *args: function(*args)


def _compared(function: Callable[..., Any]) -> Callable[..., Any]:
    """Beside a Python float, integers become floats of PyTorch's default type."""

    def lower(op: Op, a: Expr, b: Any) -> Any:
        tensor, other = op.examples()
        if isinstance(other, float | torch.SymFloat) and not tensor.is_floating_point():
            a = a.to(DTYPES[torch.get_default_dtype()])
        return function(a, b)

    return lower


def _logical(function: Callable[..., Any]) -> Callable[..., Any]:
    return lambda op, *args: function(*(x.to(DType.bool) for x in args))


def _clamp(x: Expr, low: Any = None, high: Any = None) -> Expr:
    x = x if low is None else ops.maximum(x, low)
    return x if high is None else ops.minimum(x, high)


_POWERS: dict[float, Callable[[Expr], Expr]] = {
    1: lambda x: x,
    2: lambda x: x * x,
    3: lambda x: x * x * x,
    0.5: ops.sqrt,
    -0.5: ops.rsqrt,
    -1: lambda x: 1 / x,
    -2: lambda x: 1 / (x * x),
}


def _pow(base: Any, exponent: Any) -> Any:
    if isinstance(exponent, int | float) and exponent in _POWERS:
        return _POWERS[exponent](base)
    return base**exponent


def _gelu(op: Op, x: Expr, approximate: str = "none") -> Expr:
    return ops.gelu_tanh(x) if approximate == "tanh" else ops.gelu(x)


def _gelu_backward(op: Op, g: Expr, x: Expr, approximate: str = "none") -> Expr:
    backward = ops.gelu_tanh_backward if approximate == "tanh" else ops.gelu_backward
    return backward(g, x)


def _round(x: Expr, decimals: int = 0) -> Expr:
    scale = 10.0 ** abs(decimals)
    if decimals < 0:
        return ops.round(x / scale) * scale
    return ops.round(x * scale) / scale if decimals else ops.round(x)


_SAME_NAME = """
    abs acos acosh asin asinh atan atan2 atanh ceil copysign cos cosh erf erfc
    erfinv exp exp2 expm1 floor fmod hypot lgamma log log10 log1p log2 maximum
    minimum rsqrt sigmoid sign silu silu_backward sin sinh sqrt tan tanh trunc
"""
_PROMOTED: dict[str, Callable[..., Any]] = {
    **{name: getattr(ops, name) for name in _SAME_NAME.split()},
    "__lshift__": operator.lshift,
    "__rshift__": operator.rshift,
    "bitwise_and": operator.and_,
    "bitwise_left_shift": operator.lshift,
    "bitwise_not": operator.invert,
    "bitwise_or": operator.or_,
    "bitwise_right_shift": operator.rshift,
    "bitwise_xor": operator.xor,
    "clamp": _clamp,
    "clamp_max": ops.minimum,
    "clamp_min": ops.maximum,
    "floor_divide": operator.floordiv,
    "fmax": lambda a, b: (ops.fmax if a.dtype in _FLOATS else ops.maximum)(a, b),
    "fmin": lambda a, b: (ops.fmin if a.dtype in _FLOATS else ops.minimum)(a, b),
    "frac": lambda x: x - ops.trunc(x),
    "mul": operator.mul,
    "neg": operator.neg,
    "reciprocal": lambda x: 1 / x,
    "relu": lambda x: ops.maximum(x, 0),
    "remainder": operator.mod,
    "sgn": ops.sign,
    "threshold_backward": lambda g, x, limit: ops.where(x <= limit, 0, g),
}
_WIDENED: dict[str, Callable[..., Any]] = {
    "addcdiv": lambda x, a, b, value=1: x + a / b * value,
    "addcmul": lambda x, a, b, value=1: x + a * b * value,
    "lerp": ops.lerp,
    "native_dropout_backward": lambda g, mask, scale: g * mask * scale,
    "pow": _pow,
    "round": _round,
    "sigmoid_backward": lambda g, y: g * (1 - y) * y,
    "tanh_backward": lambda g, y: g * (1 - y * y),
}
_AS_GIVEN: dict[str, Callable[..., Any]] = {
    "isinf": lambda x: abs(widen(x)) == math.inf,
    "isnan": lambda x: x != x,
    "masked_fill": lambda x, mask, value: ops.where(
        mask, x.graph.full([], value, x.dtype), x
    ),
    "signbit": lambda x: ops.copysign(1, x) < 0,
}
_COMPARISONS = {x: getattr(operator, x) for x in ("eq", "ne", "lt", "le", "gt", "ge")}
_LOGICAL: dict[str, Callable[..., Any]] = {
    "logical_and": operator.and_,
    "logical_not": operator.invert,
    "logical_or": operator.or_,
    "logical_xor": operator.xor,
}

for table, wrap in (
    (_PROMOTED, _promoted),
    (_WIDENED, _widened),
    (_AS_GIVEN, _as_given),
    (_COMPARISONS, _compared),
    (_LOGICAL, _logical),
):
    for name, function in table.items():
        lowers(name)(wrap(function))
lowers("gelu")(_gelu)
lowers("gelu_backward")(_gelu_backward)


def _combine(
    combine: Callable[[Any, Any], Any], op: Op, a: Any, b: Any, alpha: Any = 1
) -> Any:
    if is_number(alpha, 1):
        return combine(*_promote(op, a, b))
    a, b, alpha = map(widen, _promote(op, a, b, alpha))
    return combine(a, b * alpha)


@lowers("add")
def _add(op: Op, a: Any, b: Any, alpha: Any = 1) -> Any:
    return _combine(operator.add, op, a, b, alpha)


@lowers("sub")
def _sub(op: Op, a: Any, b: Any, alpha: Any = 1) -> Any:
    return _combine(operator.sub, op, a, b, alpha)


@lowers("rsub")
def _rsub(op: Op, a: Any, b: Any, alpha: Any = 1) -> Any:
    return _combine(operator.sub, op, b, a, alpha)


@lowers("div")
def _div(op: Op, a: Any, b: Any, rounding_mode: str | None = None) -> Any:
    a, b = _promote(op, a, b)
    # On a GPU, PyTorch multiplies by the reciprocal of a number.
    if op.val.is_cuda and not rounding_mode and isinstance(b, int | float):
        divisor = b if op.dtype == DType.float64 else ctypes.c_float(b).value
        if divisor:
            return a * (1 / divisor)
    if rounding_mode == "floor":
        return a // b
    return ops.trunc(ops.div(a, b)) if rounding_mode else a / b


@lowers("where.self")
def _where(op: Op, condition: Expr, a: Expr, b: Expr) -> Expr:
    return ops.where(condition.to(DType.bool), a.to(op.dtype), b.to(op.dtype))


@lowers("_to_copy", "prims::convert_element_type")
def convert(op: Op, x: Expr, *args: Any, **kwargs: Any) -> Expr:
    # PyTorch wraps a negative float around, where Fuser would saturate.
    if op.dtype == DType.uint8 and x.dtype in _FLOATS:
        x = x.to(DType.int64)
    return x.to(op.dtype)


@lowers("copy")
def _copy(op: Op, target: Expr, x: Expr, non_blocking: bool = False) -> Expr:
    return op.expand(convert(op, x))
