"""One call of a joint program, from its forward pass to its backward passes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar, cast

import torch

from fuser._core import BoxedGraph, BoxedTicket
from fuser._errors import Error
from fuser._torch import private
from fuser._torch.budget import footprint
from fuser._torch.budget.ledger import Entry, Ledger, find_storages, ledgers
from fuser._torch.draws import Draws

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


def _detach(values: Sequence[Any]) -> list[Any]:
    aliases = {id(x): x.detach() for x in values if isinstance(x, torch.Tensor)}
    return [aliases.get(id(x), x) for x in values]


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
        # An input that is later updated from the results would hold this record
        # through its `grad_fn`, as the results would.
        self._inputs: list[Any] = [*_detach(inputs), Draws(joint.device)]
        for i in joint.overwritten:
            self._inputs[i] = inputs[i].clone()
        needs = joint.program.find_needs(self._inputs)
        super().__init__(needs.floor, joint.is_droppable)
        copies = find_storages(self._inputs[i] for i in joint.overwritten)
        self.copies = {i: x.nbytes() for i, x in copies.items()}

        self._joint = joint
        self._budget = budget
        self._ledger = ledgers.setdefault((joint.device, budget), Ledger())
        self._ceiling = needs.peak if needs.is_complete else None
        """The most that a plan may take. Sizes that depend on data hide it."""
        self._share = 0
        """The most that the ticket's plan takes."""
        self._outputs: list[Any] = []
        self._versions: list[int | None] = []
        self._assumptions: object = None

    def run_forward(self, inputs: list[Any]) -> list[Any]:
        minimum = self._ledger.open(self, inputs)
        try:
            self._check(minimum)
            cap = self._joint.caps.get(self._budget)
            self.ticket = self._retry(lambda: self._start(cap))
        except BaseException:
            # A traceback may keep this record for long.
            self.gradients = {}
            self._ledger.close(self)
            raise

        count = len(self._outputs) - len(self._joint.updates)
        for i, value in zip(self._joint.updates, self._outputs[count:], strict=True):
            inputs[i].copy_(value)
        inputs.clear()
        self._versions = _find_versions(self._inputs)
        return _detach(self._outputs[:count])

    def run_backward(self, tangents: list[Any]) -> list[Any]:
        versions = zip(self._versions, _find_versions(self._inputs), strict=True)
        if changed := [i for i, (old, new) in enumerate(versions) if old != new]:
            raise Error(
                "one of the variables needed for gradient computation has been "
                "modified by an inplace operation: a step that is planned to fit in "
                "memory may recompute from any input of its forward pass, and one "
                f"of sizes {[*self._inputs[changed[0]].shape]} has changed"
            )
        self._ledger.turn(self)
        if self._assumptions != self._find_assumptions():
            self.ticket = None
        if self.ticket:
            self._make_room_for_ticket()
        if self.affordable is not None:
            self._lower_cap(max(self.affordable, self._find_budget() // 2))
            self.affordable = None

        def resume() -> list[Any]:
            ticket, self.ticket = self.ticket, None
            ticket = ticket or self._start(None)
            self._outputs = []
            return ticket.resume([*tangents])

        with private.without_autocast():
            gradients = self._retry(resume)
        self._ledger.close(self)
        return gradients

    def _check(self, minimum: int) -> None:
        if self._budget is None or minimum <= self._budget:
            return
        if minimum == self.floor:
            # Its error also names the step that needs the most.
            self._joint.program.find_needs(self._inputs, self._budget)
        raise torch.OutOfMemoryError(
            f"a memory budget of {self._budget} bytes is below the minimum of "
            f"{minimum} bytes for the graphs of this step so far"
        )

    def _retry(self, work: Callable[[], T]) -> T:
        """Free memory may be in pieces, so a plan made for it can still run out."""
        while True:
            try:
                return work()
            except torch.OutOfMemoryError:
                spare = self._share - self.floor
                may_retry = self._budget is None and self.is_droppable
                if not may_retry or spare <= self._share // 32:
                    raise
            self._ceiling = self._share - spare // 2
            self._lower_cap(self._ceiling)

    def _find_budget(self) -> int:
        if self._budget is not None:
            return self._budget
        free, ticket = footprint.find_free_bytes(self._joint.device), self.ticket
        held = self._ledger.count_beside(self) + (ticket.held_bytes if ticket else 0)
        return int(_USABLE * free) + held

    def _find_assumptions(self) -> object:
        """FSDP moves parameters between the passes, and users change results."""
        addresses = _find_addresses(self._inputs + self._outputs)
        return addresses, _find_versions(self._outputs)

    def _choose_share(self, cap: int | None) -> int:
        budget = self._find_budget()
        if self._ceiling is None:
            # With the whole budget, a later error names a minimum that works.
            room = self._ledger.make_room(self, budget, budget)
            return self._budget or max(self.floor, _round_down(room))
        room = self._ledger.grant(self, budget, self._ceiling)
        if self._budget is None:
            room = _round_down(room)
        return max(self.floor, min(room, self._ceiling, cap or room))

    def _start(self, cap: int | None) -> BoxedTicket:
        """Runs the forward pass."""
        self._share = self._choose_share(cap)
        *self._outputs, ticket = self._joint.program.call_within(
            [*self._inputs], self._share
        )
        self._assumptions = self._find_assumptions()
        given = find_storages(self._inputs)
        made = {i: x for i, x in find_storages(self._outputs).items() if i not in given}
        self.results.update(made)
        self.result_ids |= made.keys()
        return cast(BoxedTicket, ticket)

    def _make_room_for_ticket(self) -> None:
        """Its plan did not foresee the gradients of the graphs after it."""
        budget = self._find_budget()
        most = budget - self._ledger.count_beside(self, if_dropped=True)
        is_fixed = not self.is_droppable or self._ceiling is None
        if is_fixed or self._share <= max(most, self.floor):
            self._ledger.make_room(self, budget, self._share)
        else:
            self.ticket, self.affordable = None, most

    def _lower_cap(self, cap: int) -> None:
        caps = self._joint.caps
        self._joint.caps = {self._budget: min(cap, caps.get(self._budget, cap))}
