"""What crosses between a program and Python: inputs, calls and outputs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from fuser._core import (
    BoxedGraph,
    Callback,
    DType,
    Expr,
    Extent,
    Graph,
    Passing,
    Program,
    Type,
)


@dataclass(eq=False)
class Handle:
    """An integer of the program that stands for a Python object."""

    number: Expr
    anchors: Sequence[Expr] = ()
    """The tensors that the object uses. They go wherever it goes, so that the
    program does not write over them."""


Operand = Expr | Extent | int | Handle
HANDLE = Type(DType.int64)


class Boundary:
    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._inputs: list[tuple[int, Passing]] = []
        self._constants: list[object] = []
        self._calls: dict[str, tuple[object, list[Passing], Sequence[Passing]]] = {}
        self._results: list[Passing] = []
        self._last_uses: dict[Handle, tuple[list[Passing], int]] = {}

    def add_constant(self, value: object) -> int:
        """Returns a position that `feed` takes as it takes an input's."""
        self._constants.append(value)
        return -len(self._constants)

    def feed(self, position: int, passing: Passing) -> None:
        """Gives an input to the argument that the graph has just added."""
        self._inputs.append((position, passing))

    def take_object(self, position: int) -> Handle:
        handle = Handle(self._graph.scalar_input(DType.int64))
        self.feed(position, Passing.OBJECT)
        return handle

    def call(
        self,
        name: str,
        function: Callable[[list[Any]], list[Any]],
        operands: Sequence[Operand],
        results: Sequence[Type],
    ) -> list[Expr]:
        passings: list[Passing] = []
        values = [x for operand in operands for x in self._pass(operand, passings)]
        name = f"{name}.{len(self._calls)}"
        returned = [Passing.OBJECT if x is HANDLE else Passing.LAZY for x in results]
        self._calls[name] = function, passings, returned
        return self._graph.call(name, values, results)

    def output(self, operand: Operand) -> None:
        for value in self._pass(operand, self._results):
            self._graph.output(value)

    def update(self, argument: Expr, value: Expr) -> None:
        self._graph.update(argument, value)
        self._results.append(Passing.HIDDEN)

    def compile(self, device: str, allow_tf32: bool) -> BoxedGraph:
        for passings, position in self._last_uses.values():
            passings[position] = Passing.LAST_OBJECT
        externals: dict[str, object] = {
            name: Callback(*call) for name, call in self._calls.items()
        }
        program = Program.from_graph(self._graph, device, externals, allow_tf32)
        return BoxedGraph(
            program, self._inputs, self._constants, self._results, bool(externals)
        )

    def _pass(
        self, operand: Operand, passings: list[Passing]
    ) -> list[Expr | Extent | int]:
        if not isinstance(operand, Handle):
            passings.append(Passing.VALUE)
            return [operand]
        self._last_uses[operand] = passings, len(passings)
        passings += [Passing.OBJECT] + [Passing.HIDDEN] * len(operand.anchors)
        return [operand.number, *operand.anchors]
