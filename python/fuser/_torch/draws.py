"""Gives a fallback that runs again the random numbers of its first run."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import torch

Call = Callable[[list[Any]], list[Any]]


def _find_generators(device: torch.device, operands: list[Any]) -> list[Any]:
    generators = [x for x in operands if isinstance(x, torch.Generator)]
    if device.type == "cuda":
        generators.append(torch.cuda.default_generators[device.index])
    return [torch.default_generator, *generators]


@contextlib.contextmanager
def _rewound(generators: Sequence[Any], states: Sequence[Any]) -> Iterator[None]:
    current = [generator.get_state() for generator in generators]
    for generator, state in zip(generators, states, strict=True):
        generator.set_state(state)
    try:
        yield
    finally:
        for generator, state in zip(generators, current, strict=True):
            generator.set_state(state)


class Draws:
    """What one call has drawn. Only a fallback's first run moves generators on."""

    def __init__(self, device: torch.device) -> None:
        self._device = device
        self._known: dict[Call, list[Any]] = {}

    def keep(self, call: Call, operands: list[Any]) -> list[Any]:
        """For a seed. This leaves alone the generators, which threads share."""
        if call not in self._known:
            self._known[call] = call(operands)
        return [x.clone() for x in self._known[call]]

    def replay(self, call: Call, operands: list[Any]) -> list[Any]:
        """For results that are too large to keep."""
        generators = _find_generators(self._device, operands)
        if call in self._known:
            with _rewound(generators, self._known[call]):
                return call(operands)
        states = [generator.get_state() for generator in generators]
        results = call(operands)
        self._known[call] = states
        return results


def with_draws(method: Callable[..., list[Any]], call: Call) -> Call:
    """Takes the `Draws` after the operands."""
    return lambda operands: method(operands.pop(), call, operands)
