"""Ops that read or write at computed positions."""

from collections.abc import Sequence
from typing import Any

import torch

from fuser._core import DType, Expr, ops, same_size
from fuser._torch.lowerings.shapes import position, slice_start
from fuser._torch.lowerings.table import (
    Op,
    count,
    decide,
    flatten,
    lowers,
    widen,
    with_axis,
)
from fuser._torch.sizes import Size, dense_strides
from fuser._torch.types import UnsupportedError, find_order, is_dense


def _crop(x: Expr, shape: Sequence[Size], but: int | None = None) -> Expr:
    for dim, size in enumerate(shape):
        if dim != but and not same_size(size, x.shape[dim]):
            x = ops.slice(x, dim, 0, size)
    return x


def _may_race() -> bool:
    """As in PyTorch, writes to one element have no order unless asked for."""
    return not torch.are_deterministic_algorithms_enabled()


def _allow_atomics(x: Expr) -> None:
    if x.dtype.name.startswith(("float", "bfloat")) and not _may_race():
        raise UnsupportedError("a deterministic sum")


@lowers("embedding")
def _embedding(op: Op, table: Expr, indices: Expr, *args: Any) -> Expr:
    return ops.gather(table, flatten(indices), 0)


@lowers("index_select")
def _index_select(op: Op, x: Expr, dim: int, indices: Expr) -> Expr:
    return ops.gather(with_axis(x), flatten(indices), dim)


@lowers("gather")
def _gather(
    op: Op, x: Expr, dim: int, indices: Expr, sparse_grad: bool = False
) -> Expr:
    x, indices = with_axis(x), with_axis(indices)
    return ops.gather(_crop(x, indices.shape, dim % x.ndim), indices, dim)


def _scatter_elements(x: Expr, dim: int, indices: Expr, source: Any, add: bool) -> Expr:
    x, indices = with_axis(x), with_axis(indices)
    dim %= x.ndim
    if isinstance(source, Expr):
        source = _crop(with_axis(source), indices.shape)
    if add:
        _allow_atomics(x)
    unique = not add and _may_race()
    if all(d == dim or same_size(x.shape[d], n) for d, n in enumerate(indices.shape)):
        return ops.scatter(x, indices, source, dim, add=add, unique=unique)
    places = [x.graph.iota(indices.shape, d) for d in range(x.ndim)]
    places[dim] = ops.check_index(indices, x.shape[dim])
    return ops.index_put(x, places, source, add=add, unique=unique)


@lowers("scatter.src", "scatter.value")
def _scatter(op: Op, x: Expr, dim: int, indices: Expr, source: Any) -> Expr:
    return _scatter_elements(x, dim, indices, source, add=False)


@lowers("scatter_add")
def _scatter_add(op: Op, x: Expr, dim: int, indices: Expr, source: Expr) -> Expr:
    return _scatter_elements(x, dim, indices, source, add=True)


def _is_mask(index: Expr | None) -> bool:
    return index is not None and index.dtype in (DType.bool, DType.uint8)


@lowers("_unsafe_index", "index.Tensor")
def _index(op: Op, x: Expr, indices: Sequence[Expr]) -> Expr:
    if any(map(_is_mask, indices)):
        raise UnsupportedError("a mask")
    return ops.index(x, indices)


@lowers("_unsafe_index_put", "index_put")
def _index_put(
    op: Op, x: Expr, indices: Sequence[Expr], values: Expr, accumulate: bool = False
) -> Expr:
    if not any(map(_is_mask, indices)):
        # Leading dimensions of 1 need not fit in the selection.
        while values.ndim and same_size(values.shape[0], 1):
            values = ops.reshape(values, values.shape[1:])
        if not accumulate:
            return ops.index_put(x, indices, values, unique=_may_race())
        if sum(index is not None for index in indices) == x.ndim:
            _allow_atomics(x)
        return ops.index_put(widen(x), indices, values, add=True)

    *skipped, mask = indices
    if values.ndim or any(index is not None for index in skipped):
        raise UnsupportedError("a mask")
    after = [1] * (x.ndim - len(skipped) - mask.ndim)
    mask = ops.reshape(mask.to(DType.bool), [*mask.shape, *after])
    return ops.where(mask, x + values if accumulate else values.to(x.dtype), x)


def _overwrite(op: Op, x: Expr, part: Expr, dim: int, start: Size, step: int) -> Expr:
    length = part.shape[dim]
    # A scatter writes only the part, but a choice fuses with what is around it.
    is_input = getattr(op.node.args[0], "op", None) == "placeholder"
    if is_input or step != 1:
        places = op.graph.iota([length]) * step + start
        return ops.scatter(x, places, part, dim, unique=True)
    low: list[Size] = [0] * x.ndim
    high: list[Size] = [0] * x.ndim
    low[dim], high[dim] = start, x.shape[dim] - start - length
    place = op.graph.iota(x.shape, dim)
    inside = (place >= start) & (place < start + length)
    return ops.where(inside, ops.pad(part.to(x.dtype), low, high), x)


@lowers("slice_scatter")
def _slice_scatter(
    op: Op,
    x: Expr,
    part: Expr,
    dim: int = 0,
    start: Any = None,
    end: Any = None,
    step: int = 1,
) -> Expr:
    if same_size(part.shape[dim], x.shape[dim]):
        return part
    if start is not None:
        start = slice_start(op, op.examples()[3], op.val.shape[dim])
    return _overwrite(op, x, part, dim, 0 if start is None else start, step)


@lowers("select_scatter")
def _select_scatter(op: Op, x: Expr, part: Expr, dim: int, index: Any) -> Expr:
    shape = list(x.shape)
    shape[dim] = 1
    start = position(op, op.examples()[3], op.val.shape[dim])
    return _overwrite(op, x, ops.reshape(part, shape), dim, start, 1)


def _places(
    op: Op, shape: Sequence[Size], strides: Sequence[Size], start: Size
) -> Expr:
    """The positions that a strided view takes of a vector."""
    places = op.graph.full(shape, start, DType.int64)
    for dim, stride in enumerate(strides):
        places = places + op.graph.iota(shape, dim) * stride
    return flatten(places)


def _diagonal(
    op: Op, x: Expr, shape: Sequence[Size], offset: int, dims: Sequence[int]
) -> Expr:
    strides = dense_strides(x.shape)
    row, column = (strides[d] for d in dims)
    rest = [s for d, s in enumerate(strides) if d not in [n % x.ndim for n in dims]]
    start = offset * column if offset > 0 else -offset * row
    return _places(op, shape, [*rest, row + column], start)


@lowers("diagonal", is_view=True)
def _read_diagonal(
    op: Op, x: Expr, offset: int = 0, dim1: int = 0, dim2: int = 1
) -> Expr:
    return ops.gather(flatten(x), _diagonal(op, x, op.shape, offset, (dim1, dim2)), 0)


@lowers("diagonal_scatter")
def _write_diagonal(
    op: Op, x: Expr, part: Expr, offset: int = 0, dim1: int = 0, dim2: int = 1
) -> Expr:
    places = _diagonal(op, x, part.shape, offset, (dim1, dim2))
    return ops.scatter(flatten(x), places, flatten(part), 0, unique=True)


@lowers("unfold", is_view=True)
def _unfold(op: Op, x: Expr, dim: int, size: int, step: int) -> Expr:
    strides = dense_strides(with_axis(x).shape)
    strides.append(strides[dim])
    strides[dim % with_axis(x).ndim] *= step
    places = _places(op, op.shape, strides[-op.val.dim() :], 0)
    return ops.gather(flatten(x), places, 0)


def _unpack(memory: Expr, shape: Sequence[Size], order: list[int]) -> Expr:
    laid_out = ops.reshape(memory, [shape[d] for d in order])
    return ops.permute(laid_out, [order.index(d) for d in range(len(shape))])


def _locate(
    op: Op, x: Expr, sizes: Any, strides: Any, offset: Any = None
) -> tuple[Expr, Size]:
    """The elements as they lie in memory, and where a view of them starts."""
    example = op.examples()[0]
    start = 0 if offset is None else offset - example.storage_offset()
    last = start + sum((n - 1) * s for n, s in zip(sizes, strides, strict=True))
    if not (
        is_dense(example) and decide(start >= 0) and decide(last < example.numel())
    ):
        raise UnsupportedError("a view of other elements of the storage")
    return flatten(ops.permute(x, find_order(example))), op.sizes(start)


@lowers("as_strided", is_view=True)
def _as_strided(
    op: Op, x: Expr, sizes: Any, strides: Sequence[Size], *args: Any
) -> Expr:
    memory, start = _locate(op, x, *op.examples()[1:])
    order = find_order(op.val)
    packed = zip(op.shape, strides, dense_strides(op.shape, order), strict=True)
    if all(same_size(n, 1) or same_size(a, b) for n, a, b in packed):
        return _unpack(ops.slice(memory, 0, start, count(op.shape)), op.shape, order)
    return ops.gather(memory, _places(op, op.shape, strides, start), 0)


@lowers("as_strided_scatter")
def _as_strided_scatter(
    op: Op, x: Expr, part: Expr, sizes: Any, strides: Sequence[Size], *args: Any
) -> Expr:
    example, _, *view = op.examples()
    memory, start = _locate(op, x, *view)
    places = _places(op, part.shape, strides, start)
    memory = ops.scatter(memory, places, flatten(part), 0, unique=_may_race())
    return _unpack(memory, x.shape, find_order(example))
