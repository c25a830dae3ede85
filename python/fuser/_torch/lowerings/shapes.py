"""Views, and ops that only move elements."""

import itertools
from collections.abc import Sequence
from typing import Any

from fuser._core import Expr, ops
from fuser._torch.lowerings.table import Number, Op, decide, lowers
from fuser._torch.sizes import Size


@lowers(
    *("_unsafe_view", "alias", "detach", "squeeze", "unsqueeze", "view.default"),
    is_view=True,
)
@lowers("clone", "lift_fresh_copy")
def _same_elements(op: Op, x: Expr, *args: Any, **kwargs: Any) -> Expr:
    return x


@lowers("permute", is_view=True)
def _permute(op: Op, x: Expr, dims: Sequence[int]) -> Expr:
    return ops.permute(x, dims)


@lowers("t", "transpose", is_view=True)
def _transpose(op: Op, x: Expr, first: int = 0, second: int = -1) -> Expr:
    dims = list(range(x.ndim))
    if dims:
        dims[first], dims[second] = dims[second], dims[first]
    return ops.permute(x, dims)


@lowers("expand", is_view=True)
def _expand(op: Op, x: Expr, *args: Any, **kwargs: Any) -> Expr:
    return op.expand(x)


def slice_start(op: Op, start: Any, size: Any) -> Size:
    """Where Python begins a slice, given PyTorch's own integers."""
    if start is None:
        return 0
    if decide(start < 0):
        return op.sizes(start + size) if decide(start + size >= 0) else 0
    return op.sizes(start if decide(start <= size) else size)


def position(op: Op, index: Any, size: Any) -> Size:
    return op.sizes(index + size if decide(index < 0) else index)


@lowers("slice", is_view=True)
def _slice(
    op: Op, x: Expr, dim: int = 0, start: Any = None, end: Any = None, step: int = 1
) -> Expr:
    if start is not None:
        examples = op.examples()
        start = slice_start(op, examples[2], examples[0].shape[dim])
    return ops.slice(x, dim, 0 if start is None else start, op.shape[dim], step)


@lowers("select", is_view=True)
def _select(op: Op, x: Expr, dim: int, index: Any) -> Expr:
    example, _, index = op.examples()
    return ops.slice(x, dim, position(op, index, example.shape[dim]), 1)


def _parts(x: Expr, dim: int, lengths: Sequence[Size]) -> list[Expr]:
    starts = itertools.accumulate(lengths, initial=0)
    return [ops.slice(x, dim, *part) for part in zip(starts, lengths, strict=False)]


@lowers(
    *("split.Tensor", "split_with_sizes", "unsafe_split", "unsafe_split_with_sizes"),
    is_view=True,
)
def _split(op: Op, x: Expr, sizes: Any, dim: int = 0) -> list[Expr]:
    return _parts(x, dim, [op.sizes(part.shape[dim]) for part in op.val])


@lowers("unbind", is_view=True)
def _unbind(op: Op, x: Expr, dim: int = 0) -> list[Expr]:
    return _parts(x, dim, [1] * len(op.val))


@lowers("cat")
def _cat(op: Op, parts: Sequence[Expr], dim: int = 0) -> Expr:
    # An empty vector may stand among tensors of any rank.
    return ops.concat([x.to(op.dtype) for x in parts if x.ndim == op.val.dim()], dim)


@lowers("flip")
def _flip(op: Op, x: Expr, dims: Sequence[int]) -> Expr:
    for dim in dims if x.ndim else ():
        x = ops.slice(x, dim, x.shape[dim] - 1, x.shape[dim], -1)
    return x


@lowers("repeat")
def _repeat(op: Op, x: Expr, repeats: Sequence[Size]) -> Expr:
    shape = [1] * (len(repeats) - x.ndim) + list(x.shape)
    spaced = ops.reshape(x, [n for size in shape for n in (1, size)])
    pairs = zip(repeats, shape, strict=True)
    return ops.broadcast(spaced, [n for pair in pairs for n in pair])


@lowers("constant_pad_nd")
def _pad(op: Op, x: Expr, pad: Sequence[Size], value: Number = 0) -> Expr:
    low: list[Size] = [0] * x.ndim
    high: list[Size] = [0] * x.ndim
    for i, (amount, example) in enumerate(zip(pad, op.examples()[1], strict=True)):
        (high if i % 2 else low)[-1 - i // 2] = amount if decide(example >= 0) else 0
    x = ops.pad(x, low, high, value)
    # A negative amount crops.
    for i, amount in enumerate(pad[::2]):
        x = ops.slice(x, -1 - i, low[-1 - i] - amount, op.shape[-1 - i])
    return x
