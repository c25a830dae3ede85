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
    Resumption,
    Type,
)
from fuser._torch.traits import Traits


@dataclass(eq=False)
class Handle:
    """An integer of the program that stands for a Python object."""

    number: Expr
    anchors: Sequence[Expr] = ()
    """The tensors that the object uses. They go wherever it goes, so that the
    program does not write over them."""


Operand = Expr | Extent | int | Handle
HANDLE = Type(DType.int64)
_UNKNOWN = Traits()


def _receive(types: Sequence[Type]) -> list[Passing]:
    return [Passing.OBJECT if x is HANDLE else Passing.LAZY for x in types]


class Boundary:
    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._inputs: list[tuple[int, Passing]] = []
        self._constants: list[object] = []
        self._calls: dict[str, tuple[object, list[Passing], Sequence[Passing]]] = {}
        self._results: list[Passing] = []
        self._suspension: tuple[list[Passing], list[Passing]] | None = None
        self._received: list[Expr] = []
        self._last_uses: dict[Handle, tuple[list[Passing], int]] = {}
        self._lasting: set[Handle] = set()
        """Those that a call may read again."""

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
        traits: Traits = _UNKNOWN,
    ) -> list[Expr]:
        passings: list[Passing] = []
        values = [x for operand in operands for x in self._pass(operand, passings)]
        name = f"{name}.{len(self._calls)}"
        self._calls[name] = function, passings, _receive(results)
        # An object would go on using the memory that its anchors first had.
        handles = [x for x in operands if isinstance(x, Handle)]
        is_repeatable = traits.is_repeatable and not any(x.anchors for x in handles)
        if is_repeatable:
            self._lasting.update(handles)
        return self._graph.call(
            name,
            values,
            results,
            repeatable=is_repeatable,
            flops=traits.flops,
            workspace=traits.workspace,
        )

    def suspend(self, outputs: Sequence[Operand], inputs: Sequence[Type]) -> list[Expr]:
        passings: list[Passing] = []
        values = [x for output in outputs for x in self._pass(output, passings)]
        self._suspension = passings, _receive(inputs)
        self._received = self._graph.suspend(values, inputs)
        return self._received

    def output(self, operand: Operand) -> None:
        for value in self._pass(operand, self._results):
            self._graph.output(value)

    def update(self, argument: Expr, value: Expr) -> None:
        self._graph.update(argument, value)
        self._results.append(Passing.HIDDEN)

    def compile(self, device: str, allow_tf32: bool) -> BoxedGraph:
        # Autograd holds the tangents to the end, so a budget must count them.
        for value in self._received:
            self._graph.output(value)
            self._results.append(Passing.HIDDEN)
        for handle, (passings, position) in self._last_uses.items():
            if handle not in self._lasting:
                passings[position] = Passing.LAST_OBJECT
        externals: dict[str, object] = {
            name: Callback(*call) for name, call in self._calls.items()
        }
        program = Program.from_graph(self._graph, device, externals, allow_tf32)
        results, resumption = self._results, None
        if self._suspension:
            results, received = self._suspension
            resumption = Resumption(received, self._results)
        return BoxedGraph(
            program, self._inputs, self._constants, results, resumption, bool(externals)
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
