"""Shares a budget among the forward passes that wait for their backward passes.

Graph breaks, DDP's buckets and several calls before one `backward` each leave
more than one waiting. A pass that lacks room drops the tickets of the oldest
others, which then run their forward passes again.
"""

import functools
import weakref
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import torch

from fuser._core import BoxedTicket
from fuser._torch import private

Storages = weakref.WeakValueDictionary[int, torch.UntypedStorage]


def find_storages(values: Iterable[Any]) -> dict[int, torch.UntypedStorage]:
    return {
        private.storage_id(x): x.untyped_storage()
        for x in values
        if isinstance(x, torch.Tensor) and x.layout == torch.strided
    }


@dataclass(frozen=True)
class Chain:
    """What the graphs of one step need, up to the latest."""

    minimum: int = 0
    """The smallest budget in which each can run its backward pass."""
    passed: dict[int, int] = field(default_factory=dict)
    """The bytes of each result that a later graph keeps as an input."""
    leaves: frozenset[int] = frozenset()
    """The tensors whose gradients are counted."""


class Entry:
    """One forward pass."""

    def __init__(self, is_droppable: bool) -> None:
        self.is_droppable = is_droppable
        self.ticket: BoxedTicket | None = None
        self.results: Storages = weakref.WeakValueDictionary()
        self.chain = Chain()
        self.affordable: int | None = None
        """If it lost its ticket to another pass, the bytes it could have kept."""


class Ledger:
    def __init__(self) -> None:
        self._entries: list[weakref.ref[Entry]] = []
        self._leftovers: Storages = weakref.WeakValueDictionary()
        """The results and gradients of this step's finished passes."""

    def open(self, entry: Entry, inputs: list[Any], floor: int) -> None:
        """Starts a forward pass, and finds its `chain`."""
        others = self._find_others(entry)
        self._entries = [*map(weakref.ref, [*others, entry])]
        self._leftovers.clear()

        tensors = [x for x in inputs if isinstance(x, torch.Tensor) and x.requires_grad]
        follows = others and not all(x.is_leaf for x in tensors)
        before = others[-1].chain if follows else Chain()
        leaves = {id(x): x for x in tensors if x.is_leaf and x.grad is None}
        gradients = sum(
            x.numel() * x.itemsize for i, x in leaves.items() if i not in before.leaves
        )
        passed = before.passed
        if follows:
            made = {i for other in others for i in other.results}
            given = find_storages(inputs).items()
            passed = passed | {i: x.nbytes() for i, x in given if i in made}
        minimum = floor + sum(passed.values())
        entry.chain = Chain(
            max(minimum, before.minimum + gradients) if follows else minimum,
            passed,
            before.leaves | leaves.keys(),
        )

    def close(self, entry: Entry, gradients: Iterable[Any] = ()) -> None:
        others = self._find_others(entry)
        self._entries = [*map(weakref.ref, others)]
        if others:
            self._leftovers.update({**entry.results, **find_storages(gradients)})

    def count_beside(
        self, entry: Entry, tangents: Iterable[Any] = (), *, if_dropped: bool = False
    ) -> int:
        """The bytes of the step that a pass does not count in its own plan."""
        storages, total = {**self._leftovers}, 0
        for other in self._find_others(entry):
            if other.ticket and not (if_dropped and other.is_droppable):
                total += other.ticket.held_bytes
            else:
                storages.update(other.results)
        if not entry.ticket:
            storages.update(entry.results)
        for i in find_storages(tangents) if storages else ():
            storages.pop(i, None)
        return total + sum(x.nbytes() for x in storages.values())

    def make_room(
        self, entry: Entry, budget: int, wanted: int, tangents: Iterable[Any] = ()
    ) -> int:
        """Drops tickets until a pass has the wanted bytes, and returns what it has."""
        room = budget - self.count_beside(entry, tangents)
        for other in self._find_others(entry):
            if room < wanted and other.ticket and other.is_droppable:
                other.affordable = other.ticket.held_bytes - (wanted - room)
                other.ticket = None
                room = budget - self.count_beside(entry, tangents)
        return room

    def _find_others(self, entry: Entry) -> list[Entry]:
        return [x for ref in self._entries if (x := ref()) and x is not entry]


@functools.cache
def get_ledger(device: torch.device) -> Ledger:
    return Ledger()
