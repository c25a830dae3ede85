"""Functions from IR text, from Python code and from saved files."""

import functools
import inspect
import os
import sys
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypedDict, Unpack, overload

from fuser import _arrays, _core
from fuser._budget import parse_budget
from fuser._core import DType, Extent, Graph, Kernel, Program, SavedProgram

# A scalar has no sizes. A tensor has -1 for a size of 1, and otherwise numbers
# that its equal sizes share with each other and with other arguments'.
ArgumentType = tuple[DType, list[int] | None]
FilePath = str | os.PathLike[str]


class Options(TypedDict, total=False):
    externals: Mapping[str, Callable[..., Any]]
    """The implementations of `fusion.call` ops, by name."""
    allow_tf32: bool
    """Whether matrix products may round float32 operands to TF32."""
    memory_budget: int | str | None
    """The most device memory that a call may hold, such as "2GiB"."""


class _Callable(_core.Dispatcher):
    """What the dispatcher leaves to Python, besides `_build`."""

    def _call_by_name(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        raise TypeError("a function from IR takes its arguments by position")

    def _call_with_autograd(self, *args: Any) -> Any:
        from fuser._torch.autograd import call_without_gradient

        return call_without_gradient(self.call_prepared, args)

    def _prepare_update(self, args: Sequence[Any], positions: list[int]) -> None:
        torch = sys.modules.get("torch")
        for position in positions:
            for array in args[position : position + 1]:
                if torch and isinstance(array, torch.Tensor):
                    torch.autograd.graph.increment_version(array)
                else:
                    _arrays.check_writable(array, position)


class Function(_Callable):
    """Runs on the device of its arguments, and returns arrays of their library.

    A call compiles what it needs and keeps that. Threads may call at once.
    """

    def __init__(
        self,
        source: str | Callable[..., Any],
        entry: str = "",
        *,
        externals: Mapping[str, Callable[..., Any]] | None = None,
        allow_tf32: bool = False,
        memory_budget: int | str | None = None,
    ) -> None:
        super().__init__(not isinstance(source, str), parse_budget(memory_budget))
        self._source, self._entry = source, entry
        self._options = dict[str, object](externals or {}), allow_tf32
        self._program: Program | None = None
        self._keywords: tuple[str, ...] = ()
        self._by_keywords: dict[tuple[str, ...], Function] = {}
        self._make_twin = functools.partial(
            Function,
            source,
            externals=externals,
            allow_tf32=allow_tf32,
            memory_budget=memory_budget,
        )
        if isinstance(source, str):
            self._build("emulator", [])
        else:
            functools.update_wrapper(self, source)

    @property
    def ir(self) -> str | None:
        """The Fusion IR as last parsed or traced; None before the first trace."""
        return self._program.ir if self._program else None

    @property
    def kernels(self) -> list[Kernel]:
        """The kernels that have been compiled from `ir`."""
        return self._program.kernels if self._program else []

    def save(
        self, path: FilePath, *examples: Sequence[Any], for_h100: bool = False
    ) -> None:
        """Writes a file for `fuser.load`, or for the runtime library in C++.

        Each example holds the arguments of a call that should be fast. The first
        sets the trace, the layouts and the device, unless `for_h100` is set.
        """
        if not examples and not isinstance(self._source, str):
            raise TypeError("saving a traced function takes an example")
        self.save_program(path, [*examples], for_h100)

    # The dispatcher calls the remaining methods.

    def _build(self, device: str, types: list[ArgumentType]) -> Program:
        if isinstance(self._source, str):
            program = Program.from_text(
                self._source, self._entry, device, *self._options
            )
        else:
            graph = _trace(self._source, types, self._keywords)
            program = Program.from_graph(graph, device, *self._options)
        self._program = program
        return program

    def _call_by_name(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        if isinstance(self._source, str):
            return super()._call_by_name(args, kwargs)
        bound = inspect.signature(self._source).bind(*args, **kwargs)
        if not bound.kwargs:
            return self(*bound.args)
        # The defaults that it skips stay Python's values, so it is another trace.
        keywords = tuple(bound.kwargs)
        function = self._by_keywords.get(keywords)
        if function is None:
            function = self._by_keywords[keywords] = self._make_twin()
            function._keywords = keywords
        results = function(*bound.args, *bound.kwargs.values())
        self._program = function._program
        return results


class SavedFunction(_Callable):
    """Runs a saved file as a `Function` runs its IR, and compiles nothing."""

    def __init__(
        self,
        path: FilePath,
        device: str,
        externals: Mapping[str, Callable[..., Any]],
        memory_budget: int | str | None,
    ) -> None:
        super().__init__(False, parse_budget(memory_budget))
        self._program = SavedProgram.load(path, device, dict[str, object](externals))

    def _build(self, device: str, types: list[ArgumentType]) -> SavedProgram:
        return self._program


def _trace(
    function: Callable[..., Any], types: list[ArgumentType], keywords: Sequence[str]
) -> Graph:
    """The last of the types are those of the keywords."""
    count = len(types) - len(keywords)
    graph = Graph(getattr(function, "__name__", "main"))
    names: Sequence[str] = ()
    if code := getattr(function, "__code__", None):
        graph.locate(f"{code.co_filename}:{code.co_firstlineno}")
        names = code.co_varnames[: min(code.co_argcount, count)]

    def size(label: int) -> Extent | int:
        return 1 if label < 0 else graph.symbol(f"s{label}")

    inputs = []
    names = [*names, *[""] * (count - len(names)), *keywords]
    for name, (dtype, labels) in zip(names, types, strict=True):
        if labels is None:
            inputs.append(graph.scalar_input(dtype, name))
        else:
            inputs.append(graph.input([size(x) for x in labels], dtype, name))
    named = dict(zip(keywords, inputs[count:], strict=True))
    for result in _arrays.to_list(function(*inputs[:count], **named)):
        graph.output(result)
    return graph


def compile(ir: str, entry: str = "", **options: Unpack[Options]) -> Function:
    """Parses Fusion IR. `entry` names the function, if several are public."""
    return Function(ir, entry, **options)


@overload
def jit(function: Callable[..., Any], /, **options: Unpack[Options]) -> Function: ...
@overload
def jit(**options: Unpack[Options]) -> Callable[[Callable[..., Any]], Function]: ...
def jit(
    function: Callable[..., Any] | None = None, /, **options: Unpack[Options]
) -> Function | Callable[[Callable[..., Any]], Function]:
    """Decorates a function of `Expr`s, which is traced with symbolic sizes."""
    if function is None:
        return functools.partial(Function, **options)
    return Function(function, **options)


def load(
    path: FilePath,
    device: str = "cuda",
    *,
    externals: Mapping[str, Callable[..., Any]] | None = None,
    memory_budget: int | str | None = None,
) -> SavedFunction:
    """Loads a saved function. The file holds code, so you must trust it."""
    return SavedFunction(path, device, externals or {}, memory_budget)


def synchronize(device: str = "cuda") -> None:
    """Waits for the default stream, and raises if an index was out of range."""
    _core.synchronize(device)
