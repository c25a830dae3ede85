"""Matrix products, softmax and normalizations, with their backward passes."""

from collections.abc import Sequence
from typing import Any

from fuser._core import DType, Expr, ops, same_size
from fuser._torch.lowerings.table import (
    Number,
    Op,
    count,
    is_number,
    lowers,
    widen,
    with_axis,
)
from fuser._torch.sizes import Size


@lowers("bmm.default", "mm.default")
def _matmul(op: Op, a: Expr, b: Expr) -> Expr:
    return ops.matmul(a, b)


@lowers("addmm.default", "baddbmm.default")
def _addmm(
    op: Op, x: Expr, a: Expr, b: Expr, beta: Number = 1, alpha: Number = 1
) -> Expr:
    is_bias = x.ndim == 1 and same_size(x.shape[0], b.shape[-1])
    if is_bias and is_number(alpha, 1) and is_number(beta, 1):
        return ops.matmul(a, b, x)
    product: Expr = widen(ops.matmul(a, b)) * alpha
    # With a beta of 0, not even a NaN of `x` shows.
    return product if is_number(beta, 0) else product + widen(x) * beta


@lowers("_softmax")
def _softmax(op: Op, x: Expr, dim: int, half_to_float: bool) -> Expr:
    return ops.softmax(with_axis(x).to(op.dtype), dim)


@lowers("_log_softmax")
def _log_softmax(op: Op, x: Expr, dim: int, half_to_float: bool) -> Expr:
    return ops.log_softmax(with_axis(x).to(op.dtype), dim)


@lowers("_softmax_backward_data")
def _softmax_backward(op: Op, g: Expr, y: Expr, dim: int, dtype: Any) -> Expr:
    return ops.softmax_backward(with_axis(g), with_axis(y), dim)


@lowers("_log_softmax_backward_data")
def _log_softmax_backward(op: Op, g: Expr, y: Expr, dim: int, dtype: Any) -> Expr:
    return ops.log_softmax_backward(with_axis(g), with_axis(y), dim)


def _split_dims(x: Expr, shape: Sequence[Size]) -> tuple[range, range]:
    """The leading dimensions, and those that `shape` describes."""
    return range(x.ndim - len(shape)), range(x.ndim - len(shape), x.ndim)


@lowers("native_layer_norm")
def _layer_norm(
    op: Op, x: Expr, shape: Sequence[Size], weight: Expr, bias: Expr, eps: Number
) -> Sequence[Expr]:
    y, mean, _, scale = ops.normalize(x, _split_dims(x, shape)[1], weight, bias, eps)
    return y, mean, scale


@lowers("native_layer_norm_backward")
def _layer_norm_backward(
    op: Op,
    g: Expr,
    x: Expr,
    shape: Sequence[Size],
    mean: Expr,
    scale: Expr,
    weight: Expr,
    *args: Any,
) -> Sequence[Expr]:
    rows, dims = _split_dims(x, shape)
    return ops.normalize_backward(g, x, dims, weight, mean, scale, rows)


@lowers("_fused_rms_norm")
def _rms_norm(
    op: Op, x: Expr, shape: Sequence[Size], weight: Expr, eps: Number | None
) -> Sequence[Expr]:
    if eps is None:
        eps = 2.0**-52 if x.dtype == DType.float64 else 2.0**-23
    dims = _split_dims(x, shape)[1]
    y, _, _, scale = ops.normalize(x, dims, weight, None, eps, center=False)
    return y, scale


@lowers("_fused_rms_norm_backward")
def _rms_norm_backward(
    op: Op,
    g: Expr,
    x: Expr,
    shape: Sequence[Size],
    scale: Expr,
    weight: Expr,
    mask: Any,
) -> Sequence[Expr]:
    rows, dims = _split_dims(x, shape)
    return ops.normalize_backward(g, x, dims, weight, None, scale, rows)[:2]


def _reshape(x: Expr | None, shape: Sequence[Size]) -> Any:
    return None if x is None else ops.reshape(x, shape)


@lowers("native_group_norm")
def _group_norm(
    op: Op,
    x: Expr,
    weight: Expr,
    bias: Expr,
    n: Size,
    c: Size,
    area: Size,
    groups: int,
    eps: Number,
) -> Sequence[Expr]:
    channels = [groups, c // groups, 1]
    x = ops.reshape(x, [n, groups, c // groups, area])
    weight, bias = _reshape(weight, channels), _reshape(bias, channels)
    y, mean, _, scale = ops.normalize(x, [2, 3], weight, bias, eps)
    return y, mean, scale


@lowers("native_group_norm_backward")
def _group_norm_backward(
    op: Op,
    g: Expr,
    x: Expr,
    mean: Expr,
    scale: Expr,
    weight: Expr,
    n: Size,
    c: Size,
    area: Size,
    groups: int,
    mask: Any,
) -> Sequence[Expr]:
    g, x = (ops.reshape(t, [n, groups, c // groups, area]) for t in (g, x))
    mean, scale = (ops.reshape(t, [n, groups, 1, 1]) for t in (mean, scale))
    weight = _reshape(weight, [groups, c // groups, 1])
    return ops.normalize_backward(g, x, [2, 3], weight, mean, scale, [0, 3])


def _channels(x: Expr, *vectors: Expr | None) -> list[Any]:
    """Makes each vector broadcast along dimension 1 of `x`."""
    shape = [x.shape[1], *[1] * (x.ndim - 2)]
    return [widen(_reshape(vector, shape)) for vector in vectors]


def _other_dims(x: Expr) -> list[int]:
    return [0, *range(2, x.ndim)]


@lowers("_native_batch_norm_legit_no_training")
def _batch_norm_with_statistics(
    op: Op,
    x: Expr,
    weight: Any,
    bias: Any,
    mean: Expr,
    variance: Expr,
    momentum: Number,
    eps: Number,
) -> Sequence[Expr]:
    weight, bias, mean, variance = _channels(x, weight, bias, mean, variance)
    scale = ops.rsqrt(variance + eps)
    y = (widen(x) - mean) * (scale if weight is None else scale * weight)
    return y if bias is None else y + bias, mean, scale


@lowers("_native_batch_norm_legit.no_stats")
def _batch_norm(
    op: Op,
    x: Expr,
    weight: Expr,
    bias: Expr,
    training: bool,
    momentum: Number,
    eps: Number,
) -> Sequence[Expr]:
    weight, bias = _channels(x, weight, bias)
    y, mean, _, scale = ops.normalize(x, _other_dims(x), weight, bias, eps)
    return y, mean, scale


@lowers("_native_batch_norm_legit_functional")
def _batch_norm_with_update(
    op: Op,
    x: Expr,
    weight: Expr,
    bias: Expr,
    old_mean: Expr,
    old_variance: Expr,
    training: bool,
    momentum: Number,
    eps: Number,
) -> Sequence[Expr]:
    old = old_mean, old_variance
    if not training:
        return *_batch_norm_with_statistics(op, x, weight, bias, *old, 0, eps), *old
    dims = _other_dims(x)
    weight, bias, old_mean, old_variance = _channels(x, weight, bias, *old)
    y, mean, variance, scale = ops.normalize(x, dims, weight, bias, eps)
    total = op.graph.scalar(count([x.shape[d] for d in dims]))
    unbiased = variance * (total / (total - 1))
    return (
        y,
        mean,
        scale,
        ops.lerp(old_mean, mean, momentum),
        ops.lerp(old_variance, unbiased, momentum),
    )


@lowers("native_batch_norm_backward")
def _batch_norm_backward(
    op: Op,
    g: Expr,
    x: Expr,
    weight: Any,
    old_mean: Expr,
    old_variance: Expr,
    mean: Expr,
    scale: Expr,
    training: bool,
    eps: Number,
    mask: Any,
) -> Sequence[Expr]:
    dims = _other_dims(x)
    if training:
        weight, mean, scale = _channels(x, weight, mean, scale)
        return ops.normalize_backward(g, x, dims, weight, mean, scale, dims)
    weight, mean, variance = _channels(x, weight, old_mean, old_variance)
    scale = ops.rsqrt(variance + eps)
    _, *parameters = ops.normalize_backward(g, x, dims, weight, mean, scale, dims)
    return widen(g) * (scale if weight is None else scale * weight), *parameters
