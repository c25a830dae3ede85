"""One call of a joint program, from its forward pass to its backward passes."""

import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

import torch

from fuser._core import BoxedGraph
from fuser._errors import Error
from fuser._torch import private
from fuser._torch.budget import footprint
from fuser._torch.budget.draws import Draws
from fuser._torch.budget.ledger import Entry, find_storages, get_ledger

T = TypeVar("T")

_USABLE = 0.85
"""Of the free memory. The rest is for the allocator's fragments."""


@dataclass
class Joint:
    """What the calls of a joint program share."""

    program: BoxedGraph
    device: torch.device
    overwritten: Sequence[int]
    """The inputs that change with the forward pass. The program gets copies."""
    updates: Sequence[int]
    """The inputs whose new values it hands out after its results."""
    is_droppable: bool
    caps: dict[int | None, int] = field(default_factory=dict)
    """For the last budget that was short, the share that should avoid a second
    forward pass."""


def _round_down(count: int) -> int:
    """Keeps five bits, so that small changes find the same plan."""
    shift = max(count.bit_length() - 5, 0)
    return count >> shift << shift


def _find_versions(values: Sequence[Any]) -> list[int | None]:
    return [*map(private.find_version, values)]


def _find_addresses(values: Sequence[Any]) -> list[int]:
    return [
        x.data_ptr()
        for x in values
        if isinstance(x, torch.Tensor) and x.layout == torch.strided
    ]


class Record(Entry):
    """It keeps the inputs, so that it can run the forward pass again whenever its
    ticket is gone or no longer valid. A budget of None stands for the free memory.
    """

    def __init__(self, joint: Joint, inputs: list[Any], budget: int | None) -> None:
        super().__init__(joint.is_droppable)
        self._joint = joint
        self._budget = budget
        self._ledger = get_ledger(joint.device)
        self._inputs = [*inputs]
        for i in joint.overwritten:
            self._inputs[i] = inputs[i].clone()
        self._versions = _find_versions(self._inputs)
        generators = (x for x in inputs if isinstance(x, torch.Generator))
        self._draws = Draws(joint.device, generators)
        needs = joint.program.find_needs(self._inputs)
        self._floor = needs.floor
        # Sizes that depend on data can lead to any peak.
        self._ceiling = needs.peak if needs.is_complete else sys.maxsize

        self._share = 0
        """The bytes that the ticket's plan may reach."""
        self._outputs: list[Any] = []
        self._assumptions: object = None

    def run_forward(self, inputs: list[Any]) -> list[Any]:
        self._ledger.open(self, inputs, self._floor)
        if self._budget is not None and self._budget < self.chain.minimum:
            self._ledger.close(self)
            self._refuse(self._budget)
        self._retry(lambda: self._start(self._joint.caps.get(self._budget)))

        count = len(self._outputs) - len(self._joint.updates)
        for i, value in zip(self._joint.updates, self._outputs[count:], strict=True):
            inputs[i].copy_(value)
        inputs.clear()
        # The ticket holds the outputs, and through their `grad_fn` those would
        # hold the ticket.
        aliases = {
            id(x): x.detach() for x in self._outputs if isinstance(x, torch.Tensor)
        }
        return [aliases.get(id(x), x) for x in self._outputs[:count]]

    def run_backward(self, tangents: list[Any]) -> list[Any]:
        versions = zip(self._versions, _find_versions(self._inputs), strict=True)
        if changed := [i for i, (old, new) in enumerate(versions) if old != new]:
            raise Error(
                "one of the variables needed for gradient computation has been "
                "modified by an inplace operation: within a memory budget, the "
                "backward pass may recompute from any input of the forward pass, "
                f"and one of sizes {[*self._inputs[changed[0]].shape]} has changed"
            )
        if self._assumptions != self._find_assumptions():
            self.ticket = None
        if self.ticket:
            self._make_room_for_ticket(tangents)
        if self.affordable is not None:
            self._lower_cap(max(self.affordable, self._find_budget() // 2))
            self.affordable = None

        def resume() -> list[Any]:
            if not self.ticket:
                self._start(None, tangents)
            ticket, self.ticket, self._outputs = self.ticket, None, []
            assert ticket
            return ticket.resume([*tangents])

        gradients = self._retry(resume)
        self._ledger.close(self, gradients)
        return gradients

    def _refuse(self, budget: int) -> None:
        if self.chain.minimum == self._floor:
            # Its error also names the step that needs the most.
            self._joint.program.find_needs(self._inputs, budget)
        raise torch.OutOfMemoryError(
            f"a memory budget of {budget} bytes is below the minimum of "
            f"{self.chain.minimum} bytes for the graphs of this step so far"
        )

    def _retry(self, work: Callable[[], T]) -> T:
        """Free memory may be in pieces, so a plan made for it can still run out."""
        while True:
            try:
                return work()
            except torch.OutOfMemoryError:
                spare = self._share - self._floor
                may_retry = self._budget is None and self.is_droppable
                if not may_retry or spare <= self._share // 32:
                    raise
            self._ceiling = self._share - spare // 2
            self._lower_cap(self._ceiling)

    def _find_budget(self) -> int:
        if self._budget is not None:
            return self._budget
        free = footprint.find_free_bytes(self._joint.device)
        own = self.ticket.held_bytes if self.ticket else 0
        return int(_USABLE * free) + own + self._ledger.count_beside(self)

    def _find_assumptions(self) -> object:
        """FSDP moves parameters between the passes, and users change results."""
        return _find_addresses(self._inputs + self._outputs), _find_versions(
            self._outputs
        )

    def _start(self, cap: int | None, tangents: Sequence[Any] = ()) -> None:
        """Runs the forward pass. It leaves others' tickets half of what there is."""
        floor, peak, budget = self._floor, self._ceiling, self._find_budget()
        most = budget - self._ledger.count_beside(self, tangents, if_dropped=True)
        wanted = min(peak, max(floor, most // 2))
        room = self._ledger.make_room(self, budget, wanted, tangents)
        if self._budget is None:
            room = _round_down(room)
        self._share = max(floor, min(room, peak, cap or peak))

        *self._outputs, self.ticket = self._draws.run(
            self._joint.program.call_within, [*self._inputs], self._share
        )
        self._assumptions = self._find_assumptions()
        given = find_storages(self._inputs)
        made = find_storages(self._outputs).items()
        self.results.update({i: x for i, x in made if i not in given})

    def _make_room_for_ticket(self, tangents: Sequence[Any]) -> None:
        """Its plan did not foresee the gradients of the graphs after it."""
        budget = self._find_budget()
        most = budget - self._ledger.count_beside(self, tangents, if_dropped=True)
        if self._share <= max(most, self._floor) or not self.is_droppable:
            self._ledger.make_room(self, budget, self._share, tangents)
        else:
            self.ticket, self.affordable = None, most

    def _lower_cap(self, cap: int) -> None:
        caps = self._joint.caps
        self._joint.caps = {self._budget: min(cap, caps.get(self._budget, cap))}
