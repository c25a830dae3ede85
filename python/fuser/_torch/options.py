"""The `options` of `torch.compile`."""

from collections.abc import Mapping
from typing import Any

from fuser._budget import parse_budget
from fuser._errors import InvalidArgumentError


class Options:
    """Reads the user's own mapping at each call, so that a value can change."""

    def __init__(self, given: Mapping[str, Any] | None = None) -> None:
        self._given = given or {}
        if unknown := self._given.keys() - {"memory_budget"}:
            raise InvalidArgumentError(
                f"the fuser backend has no options {sorted(unknown)}; "
                "it has 'memory_budget'"
            )
        self.may_have_budget = bool(self._given)
        self.read_budget()

    def read_budget(self) -> int | None:
        return parse_budget(self._given.get("memory_budget"))
