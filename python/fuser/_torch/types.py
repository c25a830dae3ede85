"""PyTorch's types and layouts, in Fuser's terms."""

from typing import Any

import torch

from fuser._core import DType
from fuser._torch import private

DTYPES = dict(zip(private.DTYPES, DType, strict=True))
_MAX_RANK = 32


class UnsupportedError(Exception):
    """Fuser lacks something that an op needs, so PyTorch will run it."""


def is_supported(tensor: torch.Tensor) -> bool:
    """Whether Fuser could hold the tensor, if it lay on the right device."""
    return (
        tensor.dtype in DTYPES
        and tensor.layout == torch.strided
        and not (tensor.is_nested or tensor.is_neg() or private.is_zeros(tensor))
        and tensor.dim() <= _MAX_RANK
    )


def example(size: Any) -> int:
    """A typical value of a size. This adds no guard."""
    if isinstance(size, int):
        return size
    if (seen := private.example_size(size)) is not None:
        return seen
    return guess(private.symbolic(size)[0])


def guess(expression: Any) -> int:
    """A value for a SymPy expression whose symbols tracing has not seen."""
    return int(expression.subs(dict.fromkeys(expression.free_symbols, 4096)))


def find_order(tensor: torch.Tensor) -> list[int]:
    """The axes from outermost to innermost."""
    keys = [
        (-example(stride), example(size) == 1)
        for size, stride in zip(tensor.shape, tensor.stride(), strict=True)
    ]
    return sorted(range(tensor.dim()), key=keys.__getitem__)


def is_dense(tensor: torch.Tensor) -> bool:
    """Whether the elements fill a range of memory, in any order."""
    packed = 1
    for axis in reversed(find_order(tensor)):
        size = example(tensor.shape[axis])
        if size != 1 and example(tensor.stride(axis)) != packed:
            return example(tensor.numel()) == 0
        packed *= size
    return True
