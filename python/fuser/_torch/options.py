"""The `options` of `torch.compile`."""

from collections.abc import Mapping
from typing import Any

from fuser._core import parse_bytes
from fuser._errors import InvalidArgumentError

_MAX_BYTES = 2**63 - 1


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
        budget = self._given.get("memory_budget")
        if budget is None:
            return None
        if isinstance(budget, str):
            return parse_bytes(budget)
        is_count = isinstance(budget, float) or hasattr(budget, "__index__")
        if isinstance(budget, bool) or not is_count or not budget >= 0:
            raise InvalidArgumentError(
                "expected a memory_budget in bytes or a string such as '4GiB', "
                f"got {budget!r}"
            )
        return int(min(budget, _MAX_BYTES))
