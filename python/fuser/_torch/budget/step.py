"""Chooses for each call between a step's two programs and its joint one."""

import functools
from collections.abc import Callable
from typing import Any

import torch

from fuser._core import BoxedGraph
from fuser._errors import InvalidArgumentError
from fuser._torch import private
from fuser._torch.budget import footprint
from fuser._torch.budget.halves import Halves
from fuser._torch.budget.ledger import Entry, ledgers
from fuser._torch.budget.record import Joint, Record
from fuser._torch.nodes import example_of, find_device
from fuser._torch.options import Options
from fuser._torch.translator import Translator

_FULL = 0.95
"""A step whose peak is above this share of the free memory is planned."""


def wrap_inference(
    compiled: BoxedGraph, options: Options, device: torch.device
) -> Callable[[list[Any]], list[Any]]:
    def call(inputs: list[Any]) -> list[Any]:
        budget = options.read_budget()
        if budget is not None and (ledger := ledgers.get((device, budget))):
            needs = compiled.find_needs(inputs)
            room = ledger.grant(Entry(needs.floor), budget, needs.peak)
            budget = min(
                budget, max(needs.floor, room) if needs.is_complete else budget
            )
        return compiled.call_within(inputs, budget)

    private.mark_boxed(call)
    return call if options.may_have_budget else compiled


class Step:
    """With a budget, a carrier takes the place of each saved tensor: an empty one
    that owns the call's `Record`."""

    def __init__(self, halves: Halves, options: Options, allow_tf32: bool) -> None:
        self._halves = halves
        self._options = options
        self._allow_tf32 = allow_tf32
        self._device = find_device(halves.nodes)
        self._overwritten: list[int] = []

    def wrap_forward(self, compiled: BoxedGraph) -> Callable[[list[Any]], list[Any]]:
        """Call it while AOTAutograd compiles the forward graph."""
        self._overwritten = self._halves.find_overwritten()

        def forward(inputs: list[Any]) -> list[Any]:
            budget = self._options.read_budget()
            if budget is None and self._needs_no_plan(inputs):
                return compiled(inputs)
            if obstacle := self._find_obstacle():
                raise InvalidArgumentError(
                    f"a memory_budget cannot hold for a graph that {obstacle}"
                )
            record = Record(self._joint, inputs, budget)
            # So that AOTAutograd refuses gradients of gradients.
            carrier: Any = torch.empty(0, device="cpu", requires_grad=True)
            carrier.fuser_record = record
            choices = [*inputs, 0, carrier]
            return record.run_forward(inputs) + [choices[i] for i in self._stand_ins]

        private.mark_boxed(forward)
        return forward

    def wrap_backward(self, compiled: BoxedGraph) -> Callable[[list[Any]], list[Any]]:
        position, saved_count = self._halves.find_carrier(), self._halves.saved_count
        if position is None:
            return compiled

        def backward(inputs: list[Any]) -> list[Any]:
            record: Record | None = getattr(inputs[position], "fuser_record", None)
            if not record:
                return compiled(inputs)
            tangents = inputs[saved_count:]
            inputs.clear()
            return record.run_backward(tangents)

        private.mark_boxed(backward)
        return backward

    def _needs_no_plan(self, inputs: list[Any]) -> bool:
        if not footprint.is_watched(self._device):
            return True
        estimate = self._footprint.estimate(inputs)
        if estimate < footprint.SMALL_BYTES or self._is_capturing():
            return True
        free = footprint.find_free_bytes(self._device)
        if estimate <= free or self._find_obstacle():
            return True
        return self._joint.program.find_needs([*inputs, None]).peak <= _FULL * free

    def _is_capturing(self) -> bool:
        return self._device.type == "cuda" and torch.cuda.is_current_stream_capturing()

    def _find_obstacle(self) -> str | None:
        if private.has_saved_tensor_hooks():
            return "runs under saved-tensor hooks, such as an outer checkpoint's"
        if self._is_capturing():
            return "is being captured into a CUDA graph"
        return self._obstacle

    @functools.cached_property
    def _obstacle(self) -> str | None:
        return self._halves.find_obstacle(bool(self._overwritten))

    @functools.cached_property
    def _stand_ins(self) -> list[int]:
        return self._halves.find_stand_ins()

    @functools.cached_property
    def _footprint(self) -> footprint.Footprint:
        return footprint.Footprint(self._halves)

    @functools.cached_property
    def _joint(self) -> Joint:
        halves = self._halves
        examples = [*map(example_of, halves.inputs)]
        program = Translator(halves.join(), examples).translate(self._allow_tf32)
        return Joint(
            program,
            self._device,
            self._overwritten,
            halves.find_updates(),
            is_droppable=not halves.communicates(),
        )
