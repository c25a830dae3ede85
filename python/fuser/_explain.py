"""What Fuser does during a call of any function."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from fuser._core import Trace


@dataclass(frozen=True, repr=False)
class Explanation:
    text: str
    svg: str
    """A picture of the steps, what flows between them, and the memory in use."""

    def __repr__(self) -> str:
        return self.text

    def _repr_svg_(self) -> str:
        return self.svg


def explain(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Explanation:
    """Calls a function once, and shows each kernel, product and fallback that ran.

    It may be a `Function`, a compiled model, or any code that calls those.
    """
    trace = Trace.record(lambda: function(*args, **kwargs), False)
    return Explanation(trace.explain(), trace.draw())


def profile(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Explanation:
    """As `explain`, but gives each step's time, bytes and share of the copy rate."""
    trace = Trace.record(lambda: function(*args, **kwargs), True)
    return Explanation(trace.profile(), trace.draw())
