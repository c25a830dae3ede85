"""Shares a budget among the forward passes that wait for their backward passes.

Graph breaks, DDP's buckets and several calls before one `backward` each leave
more than one waiting. A pass that lacks room drops the tickets of the oldest
others, which then run their forward passes again.
"""

import threading
import weakref
from collections.abc import Iterable, Mapping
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


class Entry:
    """One forward pass. Its tables give bytes, by the id of a tensor or storage."""

    def __init__(self, floor: int, is_droppable: bool = False) -> None:
        self.floor = floor
        self.is_droppable = is_droppable
        self.number = private.find_own_node_number()
        self.ancestors: set[int] = set()
        """The numbers of the passes that lead to this one."""
        self.ticket: BoxedTicket | None = None
        self.affordable: int | None = None
        """If it lost its ticket to another pass, the bytes it could have kept."""
        self.results: Storages = weakref.WeakValueDictionary()
        self.result_ids: set[int] = set()
        self.copies: dict[int, int] = {}
        """Of the inputs that it updates."""
        self.kept: dict[int, int] = {}
        """Those, and the inputs that other passes have made."""
        self.gradients: dict[int, int] = {}
        """Of the leaves, and of what other passes have made."""


class _Total:
    """A sum of bytes in which each id counts once."""

    def __init__(self) -> None:
        self.bytes = 0
        self._parts: dict[int, int] = {}

    def add(self, parts: Mapping[int, int]) -> None:
        self.remove(parts)
        self._parts.update(parts)
        self.bytes += sum(parts.values())

    def remove(self, ids: Iterable[int]) -> None:
        self.bytes -= sum(self._parts.pop(i, 0) for i in ids)


def _find_ancestors(tensors: list[torch.Tensor], others: list[Entry]) -> set[int]:
    """Follows autograd's graph back to the nearest passes."""
    entries = {x.number: x for x in others}
    oldest, found, seen = min(entries), set[int](), set[Any]()
    pending = [x.grad_fn for x in tensors]
    while pending:
        node = pending.pop()
        if (
            node is None
            or node in seen
            or (number := private.node_number(node)) < oldest
        ):
            continue
        seen.add(node)
        if number in entries:
            found |= {number, *entries[number].ancestors}
        else:
            pending += [source for source, _ in node.next_functions]
    return found


class Ledger:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._entries: list[weakref.ref[Entry]] = []
        # What the passes have left that have ended since the last forward pass.
        self._results: Storages = weakref.WeakValueDictionary()
        self._gradients = _Total()

    def open(self, entry: Entry, inputs: list[Any]) -> int:
        """Starts a forward pass. Returns the smallest budget in which it and those
        that lead to it can run their backward passes."""
        with self._lock:
            others = self._find_others(entry)
            self._entries = [*map(weakref.ref, [*others, entry])]
            self._results, self._gradients = weakref.WeakValueDictionary(), _Total()
        tensors = [x for x in inputs if isinstance(x, torch.Tensor) and x.requires_grad]
        entry.gradients = {id(x): x.numel() * x.itemsize for x in tensors if x.is_leaf}
        entry.kept = {**entry.copies}
        if others:
            entry.ancestors = _find_ancestors(tensors, others)
        chain = [x for x in others if x.number in entry.ancestors]
        for i, storage in find_storages(inputs if chain else ()).items():
            if any(i in x.results for x in reversed(chain)):
                entry.kept[i] = entry.gradients[i] = storage.nbytes()

        kept, gradients, needs, minimum = _Total(), _Total(), [], 0
        for link in (*chain, entry):
            kept.add(link.kept)
            needs.append((link, link.floor + kept.bytes))
        for link, need in reversed(needs):
            gradients.remove(link.result_ids)
            minimum = max(minimum, need + gradients.bytes)
            gradients.add(link.gradients)
        return minimum

    def turn(self, entry: Entry) -> None:
        """Starts a backward pass, whose own plan counts its tangents."""
        with self._lock:
            self._gradients.remove(entry.result_ids)

    def close(self, entry: Entry) -> None:
        with self._lock:
            others = self._find_others(entry)
            self._entries = [*map(weakref.ref, others)]
            if others:
                self._results.update(entry.results)
                self._gradients.add(entry.gradients)

    def count_beside(self, entry: Entry, *, if_dropped: bool = False) -> int:
        """The bytes of the step that a pass does not count in its own plan."""
        with self._lock:
            storages = {**self._results}
            total = self._gradients.bytes + sum(entry.copies.values())
            for other in self._find_others(entry):
                total += sum(other.copies.values())
                ticket = other.ticket
                if ticket and not (if_dropped and other.is_droppable):
                    total += ticket.held_bytes
                else:
                    storages.update(other.results)
        if not entry.ticket:
            storages.update(entry.results)
        return total + sum(x.nbytes() for x in storages.values())

    def make_room(self, entry: Entry, budget: int, wanted: int) -> int:
        """Drops tickets until a pass has the wanted bytes, and returns what it has."""
        room = budget - self.count_beside(entry)
        for other in self._find_others(entry):
            if room < wanted and (ticket := other.ticket) and other.is_droppable:
                other.affordable = ticket.held_bytes - (wanted - room)
                other.ticket = ticket = None
                room = budget - self.count_beside(entry)
        return room

    def grant(self, entry: Entry, budget: int, peak: int) -> int:
        """The room for a pass that starts. Others' tickets keep up to half."""
        most = budget - self.count_beside(entry, if_dropped=True)
        return self.make_room(entry, budget, min(peak, max(entry.floor, most // 2)))

    def _find_others(self, entry: Entry) -> list[Entry]:
        return [x for ref in self._entries if (x := ref()) and x is not entry]


ledgers = weakref.WeakValueDictionary[tuple[torch.device, int | None], Ledger]()
"""By device and budget. Each lives as long as its passes."""
