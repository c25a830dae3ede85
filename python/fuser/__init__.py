"""Fuser, a GPU fusion compiler.

`jit` and `compile` make functions of the arrays of any library that speaks
DLPack. `torch.compile(model, backend="fuser")` needs no import.
"""

from fuser._core import DType, Expr, Extent, Graph, Kernel, Ticket, Type, ops
from fuser._core import version as _version
from fuser._errors import (
    DeviceError,
    Error,
    IndexOutOfRangeError,
    InternalError,
    InvalidArgumentError,
    InvalidProgramError,
    OutOfMemoryError,
)
from fuser._explain import Explanation, explain, profile
from fuser._function import Function, SavedFunction, compile, jit, load, synchronize
from fuser._stats import Stats, reset_stats, stats

__version__ = _version()

__all__ = [
    "DType",
    "DeviceError",
    "Error",
    "Explanation",
    "Expr",
    "Extent",
    "Function",
    "Graph",
    "IndexOutOfRangeError",
    "InternalError",
    "InvalidArgumentError",
    "InvalidProgramError",
    "Kernel",
    "OutOfMemoryError",
    "SavedFunction",
    "Stats",
    "Ticket",
    "Type",
    "compile",
    "explain",
    "jit",
    "load",
    "ops",
    "profile",
    "reset_stats",
    "stats",
    "synchronize",
]
