"""The table from ATen ops to Fuser's builder. Each module adds a family."""

from fuser._torch.lowerings import (
    creation,
    indexing,
    layers,
    pointwise,
    random,
    reductions,
    scalars,
    shapes,
)
from fuser._torch.lowerings.table import Op, find_lowering

__all__ = [
    "Op",
    "creation",
    "find_lowering",
    "indexing",
    "layers",
    "pointwise",
    "random",
    "reductions",
    "scalars",
    "shapes",
]
