"""Turns a graph of ATen ops into one program.

A node can have three forms in the program, and each is made when first needed:

- Its value is an expression that other ops fuse with.
- Its memory is that value in the strides that PyTorch expects, for a call back
  or an output. A view's memory is a view of its source's.
- Its handle stands for a Python object. That is the form of all that Fuser
  cannot hold, and of views that it cannot express.
"""

import logging
import operator
from collections.abc import Sequence
from typing import Any

import torch
from torch.fx import GraphModule, Node

from fuser._core import BoxedGraph, DType, Expr, Graph, Passing, Type, ops
from fuser._torch import fallback, private
from fuser._torch.boundary import HANDLE, Boundary, Handle, Operand
from fuser._torch.draws import Draws, with_draws
from fuser._torch.input_views import VIEWS_UPDATE
from fuser._torch.lowerings import Op, find_lowering
from fuser._torch.lowerings.random import seeded
from fuser._torch.nodes import (
    example_of,
    find_device,
    has_effects,
    is_asynchronous,
    is_update,
    locate,
    may_be_token,
    operand_storages,
    operand_tensors,
    saved,
    suspend,
    tensors_in,
)
from fuser._torch.seeds import draw_seed
from fuser._torch.sizes import Sizes
from fuser._torch.traits import Traits, find_traits
from fuser._torch.types import (
    DTYPES,
    UnsupportedError,
    example,
    find_order,
    is_supported,
)

_log = logging.getLogger("fuser")
_SCALARS: dict[type, DType] = {
    torch.SymBool: DType.bool,
    torch.SymInt: DType.int64,
    torch.SymFloat: DType.float64,
}


class Translator:
    def __init__(self, module: GraphModule, inputs: Sequence[Any]) -> None:
        self._nodes = list(module.graph.nodes)
        self._graph = Graph()
        self._sizes = Sizes(self._graph)
        self._boundary = Boundary(self._graph)

        self._values: dict[Node, Any] = {}
        self._memories: dict[Node, Any] = {}
        self._handles: dict[Node, Handle] = {}
        self._sources: dict[Node, Node] = {}
        """For each view, the node that it is a view of."""
        self._virtual: set[Node] = set()
        """Nodes with a value and no memory. For a handle, PyTorch runs them too."""

        self._positions: dict[Node, int] = {}
        for node in self._nodes:
            if node.op == "placeholder":
                node.meta.setdefault("val", inputs[len(self._positions)])
                self._positions[node] = len(self._positions)
        for node in self._nodes:
            if node.op == "get_attr":
                constant = node.meta["val"] = operator.attrgetter(node.target)(module)
                self._positions[node] = self._boundary.add_constant(constant)

        self._device = find_device(self._nodes)
        self._draws: Handle | None = None
        """A joint program takes it after its inputs, for its forward pass."""
        if any(x.target is suspend for x in self._nodes):
            self._draws = self._boundary.take_object(len(inputs))
        self._updates = {x.args[0]: x for x in self._nodes if is_update(x)}
        self._returned = operand_storages(self._nodes[-1])
        self._is_pure = not any(map(has_effects, self._nodes))
        self._uses_offsets = any("as_strided" in str(x.target) for x in self._nodes)

    def translate(self, allow_tf32: bool) -> BoxedGraph:
        self._bind_symbols()
        for node in self._nodes:
            if node.op == "call_function" and not is_update(node):
                self._add(node)

        # All else reads the inputs before the updates change them.
        outputs = [self._output(x) for x in private.tree_leaves(self._nodes[-1].args)]
        in_python = [x for x in self._updates.values() if not self._update(x)]
        for node in in_python:
            self._operand(node.args[1])
        for node in in_python:
            self._call(node)
        for output in outputs:
            self._boundary.output(output)
        is_gpu = self._device.type == "cuda"
        device = str(self._device) if is_gpu else "emulator"
        return self._boundary.compile(device, allow_tf32)

    def _fits(self, value: object) -> bool:
        """Whether it is a tensor that can lie in the program's memory."""
        return (
            isinstance(value, torch.Tensor)
            and value.device == self._device
            and is_supported(value)
        )

    def _is_host_scalar(self, value: object) -> bool:
        return (
            isinstance(value, torch.Tensor)
            and value.device.type == "cpu" != self._device.type
            and value.dim() == 0
            and is_supported(value)
        )

    # The three forms

    def _value(self, node: Node) -> Any:
        if node not in self._values:
            val = example_of(node)
            if isinstance(val, torch.SymInt) and self._sizes.knows(val):
                return self._sizes(val)
            if isinstance(val, int | float):
                return val
            self._values[node] = self._bring_in(node, val)
        return self._values[node]

    def _memory(self, node: Node) -> Any:
        if node not in self._memories:
            if node.target is operator.getitem and node in self._sources:
                memory = self._memory(self._sources[node])[node.args[1]]
            elif node in self._sources:
                memory = self._lower(node, self._memory(self._sources[node]))
            elif node in self._positions:
                memory = self._value(node)
            else:
                memory = ops.cut(
                    self._value(node), self._sizes.strides(example_of(node))
                )
            self._memories[node] = memory
        return self._memories[node]

    def _handle(self, node: Node) -> Handle:
        if node in self._positions and node not in self._handles:
            self._handles[node] = self._boundary.take_object(self._positions[node])
        if node not in self._handles:
            is_part = node.target is operator.getitem and node in self._virtual
            self._call(node.all_input_nodes[0] if is_part else node)
        return self._handles[node]

    def _has_memory(self, node: Node) -> bool:
        if node in self._positions:
            return self._is_pure and self._fits(example_of(node))
        return node in self._values and node not in self._virtual

    def _operand(self, node: Node) -> Operand:
        val = example_of(node)
        if isinstance(val, torch.SymInt) and self._sizes.knows(val):
            return self._sizes(val)
        is_token = self._fits(val) and may_be_token(val) and node not in self._updates
        if not self._has_memory(node) or (is_token and node in self._positions):
            return self._handle(node)
        memory: Expr = self._memory(node)
        return memory

    # Inputs and outputs

    def _bind_symbols(self) -> None:
        """Binds plain symbols first, so that other sizes can be written in them."""
        integers = [
            x for x in self._positions if isinstance(example_of(x), torch.SymInt)
        ]
        tensors = [x for x in self._positions if self._has_memory(x)]
        binders = []
        for plain in (True, False):
            for node in integers + tensors:
                sizes = (
                    [example_of(node)] if node in integers else example_of(node).shape
                )
                for size in sizes:
                    is_plain = (
                        isinstance(size, int) or private.symbolic(size)[0].is_Atom
                    )
                    if is_plain == plain and self._sizes.declare(size):
                        binders.append(node)
        for node in dict.fromkeys(binders):
            if isinstance(example_of(node), torch.SymInt):
                self._graph.size_input(self._sizes(example_of(node)), node.name)
                self._boundary.feed(self._positions[node], Passing.VALUE)
            else:
                self._value(node)

    def _bring_in(self, node: Node, val: Any) -> Expr:
        """The value of an input, or of an object that a call has made."""
        position = self._positions.get(node) if self._is_pure else None
        if self._fits(val):
            dtype = DTYPES[val.dtype]
            if position is None:
                kind = self._declare_result(val)
                return self._fetch(node, fallback.fetch, kind)
            value = self._graph.input(self._sizes.shape(val), dtype, node.name)
            # Dynamo guards against lazy tensors, but it never sees the tangents.
            is_tangent = node.name.startswith("tangents")
            self._boundary.feed(position, Passing.LAZY if is_tangent else Passing.VALUE)
            return value
        if type(val) in _SCALARS:
            return self._fetch(node, fallback.fetch, Type(_SCALARS[type(val)]))
        if not self._is_host_scalar(val):
            raise UnsupportedError(f"the value of {node.name}")

        wide = DType.bool if val.dtype == torch.bool else DType.int64
        wide = DType.float64 if val.is_floating_point() else wide
        if position is None:
            scalar = self._fetch(node, fallback.fetch_element, Type(wide))
        else:
            scalar = self._graph.scalar_input(wide, node.name)
            self._boundary.feed(position, Passing.ELEMENT)
        return scalar.to(DTYPES[val.dtype])

    def _fetch(self, node: Node, function: Any, kind: Type) -> Expr:
        self._virtual.add(node)
        return self._boundary.call("fetch", function, [self._handle(node)], [kind])[0]

    def _output(self, output: object) -> Operand:
        if not isinstance(output, Node):
            return self._boundary.take_object(self._boundary.add_constant(output))
        node = output.all_input_nodes[0] if is_update(output) else output
        return self._handle(node) if node in self._positions else self._operand(node)

    def _update(self, node: Node) -> bool:
        target, source = node.all_input_nodes[0], node.all_input_nodes[-1]
        if not (self._has_memory(target) and self._fits(example_of(source))):
            return False
        op = Op(self._graph, self._sizes, node, example_of(target))
        value = op.fit(op.expand(self._value(source)))
        # An output that is the same value must not end up in the input.
        if private.storage_id(example_of(source)) in self._returned:
            value = ops.copy(value)
        self._boundary.update(self._value(target), value)
        return True

    # Ops

    def _add(self, node: Node) -> None:
        val = example_of(node)
        if node in self._values or node in self._handles:
            return
        if node.target is operator.getitem:
            return self._add_part(node)
        if node.target is saved:
            return self._save(node)
        if node.target is suspend:
            return self._suspend(node)
        if isinstance(val, torch.SymInt) and self._sizes.knows(val):
            return

        self._graph.locate(locate(node))
        results = tensors_in(val)
        try:
            if not all(self._fits(x) or self._is_host_scalar(x) for x in results):
                raise UnsupportedError("the type or the device of its result")
            self._values[node] = self._lower(node)
        except Exception as error:  # Whatever a lowering cannot do, PyTorch can.
            _log.debug("%s falls back: %s", node.format_node(), error)
            # Arithmetic on numbers can wait until something needs it.
            if results or type(val) not in _SCALARS or operand_tensors(node):
                self._call(node)
            return

        has_memory = bool(results) and all(map(self._fits, results))
        if (lowering := find_lowering(node.target)) and lowering.is_view:
            source = self._sources[node] = node.all_input_nodes[0]
            has_memory &= self._has_memory(source) and all(
                ops.share_memory(view, self._value(source))
                for view in private.tree_leaves(self._values[node])
            )
        if not has_memory:
            self._virtual.add(node)

    def _add_part(self, node: Node) -> None:
        whole = node.all_input_nodes[0]
        if whole not in self._values:
            # A call that returned the parts one by one has no whole.
            if whole in self._handles:
                self._call(node)
            return
        self._values[node] = self._values[whole][node.args[1]]
        if whole in self._sources:
            self._sources[node] = whole
        if whole in self._virtual:
            self._virtual.add(node)

    def _save(self, node: Node) -> None:
        source = node.all_input_nodes[0]
        if self._has_memory(source):
            self._values[node] = self._memories[node] = self._memory(source)
        else:
            self._handles[node] = self._handle(source)

    def _suspend(self, node: Node) -> None:
        outputs = [self._output(x) for x in node.args]
        types = [
            self._declare_result(val) if self._fits(val) else HANDLE
            for val in example_of(node)
        ]
        received = self._boundary.suspend(outputs, types)
        self._draws = None
        for tangent, kind, value in zip(node.users, types, received, strict=True):
            if kind is HANDLE:
                self._handles[tangent] = Handle(value)
            else:
                self._values[tangent] = self._memories[tangent] = value

    def _lower(self, node: Node, source: Expr | None = None) -> Any:
        lowering = find_lowering(node.target)
        if not lowering or not (self._is_pure or node.target is seeded):
            raise UnsupportedError("Fuser has no such op")
        if node.meta.get(VIEWS_UPDATE):
            raise UnsupportedError("a view of an updated input")
        if node.kwargs.get("pin_memory"):
            raise UnsupportedError("pinned memory")
        if not (
            lowering.is_view
            or all(map(self._can_allocate, tensors_in(example_of(node))))
        ):
            raise UnsupportedError("the layout of its result")
        values = {x: self._value(x) for x in node.all_input_nodes}
        if source is not None:
            values[node.all_input_nodes[0]] = source
        return lowering.apply(
            Op(self._graph, self._sizes, node, example_of(node)), values
        )

    def _can_allocate(self, val: torch.Tensor) -> bool:
        """Fuser's tensors do not repeat elements, nor keep a storage offset that
        `as_strided` could count on."""
        if self._uses_offsets and example(val.storage_offset()):
            return False
        axes = zip(val.shape, val.stride(), strict=True)
        return all(example(stride) or example(size) <= 1 for size, stride in axes)

    def _declare_result(self, val: torch.Tensor) -> Type:
        for size in val.shape:
            self._sizes.declare(size)
        return Type(DTYPES[val.dtype], self._sizes.shape(val), find_order(val))

    def _call(self, node: Node) -> None:
        operands = [self._operand(x) for x in node.all_input_nodes]
        anchors = [x for x in operands if isinstance(x, Expr)]
        anchors += [y for x in operands if isinstance(x, Handle) for y in x.anchors]
        storages = operand_storages(node)

        def uses_operands(val: object) -> bool:
            return is_asynchronous(node) or any(
                x.layout != torch.strided or private.storage_id(x) in storages
                for x in tensors_in(val)
            )

        def is_owned(result: Node, path: fallback.Path) -> bool:
            val = example_of(result)
            return (
                self._is_pure
                and self._fits(val)
                and result not in self._values
                and self._can_allocate(val)
                and not uses_operands(val)
                and not (path and may_be_token(val))
            )

        traits = find_traits(node, self._sizes)
        results = dict(fallback.find_results(node))
        types = [
            self._declare_result(example_of(result))
            if is_owned(result, path)
            else HANDLE
            for result, path in results.items()
        ]
        owned = [i for i, kind in enumerate(types) if kind is not HANDLE]
        function: Any = fallback.Fallback(node, [*results.values()], owned)
        if self._draws and traits.may_be_random:
            method = Draws.keep if node.target is draw_seed else Draws.replay
            function = with_draws(method, function)
            operands.append(self._draws)
        elif traits.may_be_random:
            traits = Traits(flops=traits.flops)
        name = getattr(node.target, "__name__", "call")
        returned = self._boundary.call(name, function, operands, types, traits)
        for result, kind, value in zip(results, types, returned, strict=True):
            if kind is not HANDLE:
                self._values[result] = value
            else:
                kept = anchors if uses_operands(example_of(result)) else ()
                self._handles[result] = Handle(value, kept)
