"""The DLPack protocol, for calls whose arguments are not all PyTorch's."""

import sys
from collections.abc import Callable, Sequence
from typing import Any

from fuser._core import is_writable
from fuser._errors import InvalidArgumentError

_ON_CUDA = (2, 13)
_DEFAULT_STREAM = 1


def _check(array: object) -> None:
    if not hasattr(array, "__dlpack__"):
        raise InvalidArgumentError(
            "expected a bool, an int, a float or an array with __dlpack__, "
            f"got {type(array).__qualname__}"
        )


def _package(kind: type) -> str:
    return kind.__module__.partition(".")[0]


def find_library(
    arguments: Sequence[Any],
) -> tuple[tuple[int, int] | None, Callable[[Any], Any]]:
    """The device of the first array, and what makes arrays of its library."""
    array = next((x for x in arguments if not isinstance(x, int | float)), None)
    if array is None:
        return None, lambda result: result
    _check(array)
    kind, ordinal = array.__dlpack_device__()
    if hasattr(array, "__array_namespace__"):
        libraries = [array.__array_namespace__()]
    else:
        libraries = [sys.modules.get(_package(base)) for base in type(array).__mro__]
    makers = (x.from_dlpack for x in libraries if hasattr(x, "from_dlpack"))
    return (int(kind), ordinal), next(makers, lambda result: result)


def to_capsule(array: Any) -> object:
    """Exports an array, and orders its library's work before Fuser's."""
    _check(array)
    stream = _DEFAULT_STREAM if array.__dlpack_device__()[0] in _ON_CUDA else None
    try:
        return array.__dlpack__(stream=stream, max_version=(1, 0))
    except TypeError:  # The protocol's sign of a producer before version 1.
        return array.__dlpack__(stream=stream)


def check_writable(array: Any, position: int) -> None:
    # JAX's arrays are immutable, which their capsules do not say.
    if _package(type(array)) in ("jax", "jaxlib") or not is_writable(to_capsule(array)):
        raise InvalidArgumentError(
            f"argument {position}: expected a writable array, since it is updated"
        )


def to_list(returned: Any) -> list[Any]:
    """The results of a function that returns nothing, one or several."""
    if returned is None:
        return []
    return list(returned) if isinstance(returned, tuple | list) else [returned]
