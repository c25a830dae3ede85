"""Gives work that runs again the random numbers of its first run."""

from collections.abc import Callable, Iterable
from typing import Any, TypeVar

import torch

T = TypeVar("T")


class Draws:
    """Stands for one piece of work. Only its first run moves the generators on."""

    def __init__(self, device: torch.device, others: Iterable[Any] = ()) -> None:
        self._generators = [torch.default_generator, *others]
        if device.type == "cuda":
            self._generators.append(torch.cuda.default_generators[device.index])
        self._first: list[torch.Tensor] | None = None

    def run(self, work: Callable[..., T], *args: Any) -> T:
        before = [generator.get_state() for generator in self._generators]
        if self._first is None:
            try:
                result = work(*args)
            except BaseException:
                self._restore(before)
                raise
            self._first = before
            return result
        self._restore(self._first)
        try:
            return work(*args)
        finally:
            self._restore(before)

    def _restore(self, states: list[torch.Tensor]) -> None:
        for generator, state in zip(self._generators, states, strict=True):
            generator.set_state(state)
