"""From PyTorch's symbolic integers to Fuser's sizes."""

import functools
import math
import operator
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import sympy  # type: ignore[import-untyped]
import torch

from fuser._core import Extent, Graph, max_size, min_size
from fuser._torch import private
from fuser._torch.types import UnsupportedError, find_order, is_dense

Size = Extent | int

_INT64_MAX = 2**63 - 1
_FOLDS: dict[str, Callable[[Any, Any], Size]] = {
    "Add": operator.add,
    "Mul": operator.mul,
    "Max": max_size,
    "Min": min_size,
}
_DIVISIONS: dict[str, Callable[[Any, Any], Size]] = {
    "FloorDiv": operator.floordiv,
    "CleanDiv": operator.floordiv,
    "Mod": operator.mod,
    "PythonMod": operator.mod,
    "FloorToInt": operator.floordiv,
    "CeilToInt": lambda a, b: (a + b - 1) // b,
}


def dense_strides(shape: Sequence[Size], order: Iterable[int] = ()) -> list[Size]:
    """Packs the axes in `order`, outermost first; row-major if that is empty."""
    strides: list[Size] = [1] * len(shape)
    packed: Size = 1
    for axis in reversed([*order] or range(len(shape))):
        strides[axis] = packed
        packed = packed * shape[axis]
    return strides


class Sizes:
    """The sizes that a graph knows so far. Nothing here adds a guard."""

    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._known: dict[sympy.Expr, Size] = {}

    def __call__(self, size: Any) -> Size:
        return size if isinstance(size, int) else self._convert(*private.symbolic(size))

    def shape(self, tensor: torch.Tensor) -> list[Size]:
        return [self(size) for size in tensor.shape]

    def strides(self, tensor: torch.Tensor) -> list[Size]:
        if is_dense(tensor):
            return dense_strides(self.shape(tensor), find_order(tensor))
        return [self(stride) for stride in tensor.stride()]

    def knows(self, size: Any) -> bool:
        try:
            self(size)
        except UnsupportedError:
            return False
        return True

    def declare(self, size: Any) -> bool:
        """Makes a symbol of a size that is not known. The caller must bind it."""
        if self.knows(size):
            return False
        expression, env = private.symbolic(size)
        # As a multiple of a symbol, a size divides without a remainder to track.
        step = math.lcm(
            *(
                int(mod.args[1])
                for mod in env.divisible
                if mod.args[0] == expression and mod.args[1].is_Integer
            )
        )
        bounds = env.bound_sympy(expression)
        low = int(max(bounds.lower, -_INT64_MAX))
        high = int(bounds.upper) // step if bounds.upper < _INT64_MAX else None
        name = str(expression) if expression.is_Symbol else f"e{len(self._known)}"
        symbol = self._graph.symbol(name, -(-low // step), high)
        self._known[expression] = step * symbol
        return True

    def _convert(self, expression: sympy.Expr, env: Any) -> Size:
        if (known := self._known.get(expression)) is None:
            known = self._known[expression] = self._compute(expression, env)
        return known

    def _compute(self, expression: sympy.Expr, env: Any) -> Size:
        kind, args = type(expression).__name__, expression.args
        if expression.is_Integer and abs(expression) <= _INT64_MAX:
            return int(expression)
        if kind in _FOLDS:
            return functools.reduce(_FOLDS[kind], (self._convert(x, env) for x in args))
        if kind in ("Pow", "PowByNatural") and args[1].is_Integer and args[1] > 0:
            factors = [self._convert(args[0], env)] * int(args[1])
            return functools.reduce(operator.mul, factors)
        if kind.endswith("ToInt") and type(args[0]).__name__ == "IntTrueDiv":
            args = args[0].args
        if kind in _DIVISIONS and len(args) == 2:
            operands = [self._convert(x, env) for x in args]
            if env.bound_sympy(args[1]).lower >= 0:
                return _DIVISIONS[kind](*operands)
        raise UnsupportedError(f"the size {expression}")
