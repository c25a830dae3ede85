"""A generous guess at the memory of a step, which is cheap enough for each call."""

import functools
import math
from collections import Counter
from collections.abc import Sequence
from typing import Any

import sympy  # type: ignore[import-untyped]
import torch
from torch.fx import Node

from fuser._torch import private
from fuser._torch.budget.halves import Halves
from fuser._torch.nodes import example_of, tensors_in
from fuser._torch.types import example, guess

SMALL_BYTES = 64 << 20
"""For a step below this, asking for the free memory would cost noticeable time."""


def is_watched(device: torch.device) -> bool:
    return device.type == "cuda"


def find_free_bytes(device: torch.device) -> int:
    """What PyTorch's allocator could still hand out."""
    free, total = torch.cuda.mem_get_info(device)
    stats = torch.cuda.memory_stats_as_nested_dict(device)
    reserved = stats["reserved_bytes"]["all"]["current"]
    allowed = int(torch.cuda.get_per_process_memory_fraction(device) * total)
    return int(
        min(free + reserved, allowed) - stats["allocated_bytes"]["all"]["current"]
    )


def _get_tensors(values: Sequence[Any]) -> list[torch.Tensor]:
    examples = [example_of(x) for x in values if isinstance(x, Node)]
    return [x for x in tensors_in(examples) if x.layout == torch.strided]


def _factorize(tensor: torch.Tensor) -> tuple[Any, ...]:
    sizes = (x if isinstance(x, int) else private.symbolic(x)[0] for x in tensor.shape)
    return tensor.itemsize, *sizes


class Footprint:
    """Twice the sum of all that crosses the graphs' ends, and two of the largest
    tensor."""

    def __init__(self, halves: Halves) -> None:
        given = {*map(private.storage_id, _get_tensors(halves.inputs))}
        ends = halves.results + halves.saved + halves.tangents + halves.gradients
        counted = [x for x in _get_tensors(ends) if private.storage_id(x) not in given]
        counted += (
            2
            * sorted(
                _get_tensors(halves.nodes),
                key=lambda x: math.prod(map(example, x.shape), start=x.itemsize),
            )[-1:]
        )
        terms = Counter(map(_factorize, counted)).items()
        total = sympy.Add(*(sympy.Mul(2 * count, *sizes) for sizes, count in terms))

        symbols = {
            i: private.symbolic(size)[0]
            for i, size in enumerate(map(example_of, halves.inputs))
            if isinstance(size, torch.SymInt)
        }
        self._positions = [*symbols]

        @functools.lru_cache(maxsize=1024)
        def evaluate(*values: int) -> int:
            integers = map(sympy.Integer, values)
            return guess(
                total.xreplace(dict(zip(symbols.values(), integers, strict=True)))
            )

        self._evaluate = evaluate

    def estimate(self, inputs: Sequence[Any]) -> int:
        return self._evaluate(*[inputs[i] for i in self._positions])
