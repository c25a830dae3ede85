"""The forms that a `memory_budget` can take."""

from typing import Any

from fuser._core import parse_bytes
from fuser._errors import InvalidArgumentError

_MAX_BYTES = 2**63 - 1


def parse_budget(budget: Any) -> int | None:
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
