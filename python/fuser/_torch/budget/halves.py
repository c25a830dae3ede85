"""Joins the forward and the backward graph of a step into one.

A `suspend` node hands out the forward graph's results and receives the tangents.
Each saved tensor passes through a `saved` node, which puts it in memory just as
an output would be. So the joint program has the kernels of the two halves.
"""

import operator
from typing import Any

import torch
from torch.fx import Graph, GraphModule, Node

from fuser._torch import private
from fuser._torch.input_views import VIEWS_UPDATE
from fuser._torch.nodes import (
    example_of,
    has_effects,
    is_collective,
    is_update,
    saved,
    suspend,
)


def _get_inputs(module: GraphModule) -> list[Node]:
    return [*module.graph.find_nodes(op="placeholder")]


def _get_outputs(module: GraphModule) -> list[Any]:
    return private.tree_leaves(module.graph.output_node().args)


def _is_number(node: Node) -> bool:
    return isinstance(example_of(node), torch.SymInt | torch.SymFloat | torch.SymBool)


def _is_tensor(node: Node) -> bool:
    return isinstance(example_of(node), torch.Tensor)


class Halves:
    """The forward graph returns its results and then what it saves. The backward
    graph takes the saved numbers, the other saved values and the tangents."""

    def __init__(
        self, forward: GraphModule, backward: GraphModule, result_count: int
    ) -> None:
        self.forward = forward
        self.backward = backward
        self.saved_count = len(_get_outputs(forward)) - result_count

    @property
    def inputs(self) -> list[Node]:
        return _get_inputs(self.forward)

    @property
    def results(self) -> list[Any]:
        outputs = _get_outputs(self.forward)
        return outputs[: len(outputs) - self.saved_count]

    @property
    def saved(self) -> list[Node]:
        return _get_outputs(self.forward)[len(self.results) :]

    @property
    def tangents(self) -> list[Node]:
        return _get_inputs(self.backward)[self.saved_count :]

    @property
    def gradients(self) -> list[Any]:
        return _get_outputs(self.backward)

    @property
    def nodes(self) -> list[Node]:
        return [*self.forward.graph.nodes, *self.backward.graph.nodes]

    def find_carrier(self) -> int | None:
        """Where the backward graph takes its first saved tensor."""
        return sum(map(_is_number, self.saved)) if self._saves_tensor() else None

    def add_carrier(self) -> None:
        """Saves an empty tensor if no other is saved."""
        like = next(filter(_is_tensor, self.inputs), None)
        if self._saves_tensor() or like is None:
            return
        graph, position = self.forward.graph, sum(map(_is_number, self.saved))
        with graph.inserting_before(graph.output_node()):
            empty = graph.call_function(torch.ops.aten.empty.memory_format, ([0],))
        with example_of(like).fake_mode:
            empty.meta["val"] = torch.empty(0)
        graph.output_node().args = ((*self.results, empty, *self.saved),)
        graph = self.backward.graph
        with graph.inserting_before([*graph.nodes][position]):
            graph.placeholder("carrier").meta["val"] = example_of(empty)
        self.saved_count += 1
        self.forward.recompile()
        self.backward.recompile()

    def find_updates(self) -> list[int]:
        """The inputs that the forward graph copies into."""
        inputs = self.inputs
        return [
            inputs.index(x.args[0]) for x in self.forward.graph.nodes if is_update(x)
        ]

    def find_overwritten(self) -> list[int]:
        """Those, and the ones that AOTAutograd copies into afterwards. Call it
        while the forward graph compiles."""
        inputs, results = self.inputs, self.results
        return self.find_updates() + [
            i
            for o, i in private.find_aliases()[0].items()
            if private.storage_id(example_of(results[o]))
            != private.storage_id(example_of(inputs[i]))
        ]

    def find_obstacle(self, updates_inputs: bool) -> str | None:
        """What keeps the two from being planned as one, if anything does."""
        if not self._saves_tensor():
            return "saves no tensor"
        for node in self.saved:
            if not (_is_tensor(node) or _is_number(node) or node.op == "placeholder"):
                return f"saves an object, {node.name}"
        for node in self.nodes:
            if has_effects(node) or private.passes_token(node.target):
                return f"has an op with effects, {node.name}"
            if node.meta.get(VIEWS_UPDATE) or (
                updates_inputs and "as_strided" in str(node.target)
            ):
                return "updates an input that is returned as a view or has aliases"
        if any(map(is_update, self.backward.graph.nodes)):
            return "updates an input in its backward pass"
        return None

    def communicates(self) -> bool:
        return any(map(is_collective, self.forward.graph.nodes))

    def join(self) -> GraphModule:
        """It updates no input, but hands out the new values after the results."""
        joint = GraphModule({}, Graph())
        graph = joint.graph
        copies: dict[Node, Node] = {}
        updates = []

        def add(target: Any, args: tuple[Any, ...], example: Any) -> Node:
            node = graph.call_function(target, args)
            node.meta["val"] = example
            return node

        def copy_nodes(module: GraphModule) -> None:
            for node in module.graph.nodes:
                if is_update(node):
                    copies[node] = copies[node.all_input_nodes[-1]]
                    updates.append(copies[node])
                elif node.op == "get_attr":
                    name = f"constant{len(copies)}"
                    setattr(joint, name, operator.attrgetter(node.target)(module))
                    copies[node] = graph.create_node("get_attr", name)
                elif node not in copies and node.op != "output":
                    copies[node] = graph.node_copy(node, copies.__getitem__)

        def find_copies(values: list[Any]) -> tuple[Any, ...]:
            return tuple(copies[x] if isinstance(x, Node) else x for x in values)

        copy_nodes(self.forward)
        sources = sorted(self.saved, key=_is_number, reverse=True)
        for taken, source in zip(_get_inputs(self.backward), sources, strict=False):
            kept = copies[source]
            is_made = kept.op == "call_function" and _is_tensor(kept)
            copies[taken] = add(saved, (kept,), example_of(kept)) if is_made else kept
        examples = [*map(example_of, self.tangents)]
        stop = add(suspend, (*find_copies(self.results), *updates), examples)
        for i, tangent in enumerate(self.tangents):
            copies[tangent] = add(operator.getitem, (stop, i), examples[i])
        copy_nodes(self.backward)
        graph.output(find_copies(self.gradients))
        return joint

    def find_stand_ins(self) -> list[int]:
        """What AOTAutograd accepts for each saved value, as a position among the
        inputs, then a number and then a tensor."""
        return [
            -1 if _is_tensor(x) else -2 if _is_number(x) else self.inputs.index(x)
            for x in self.saved
        ]

    def _saves_tensor(self) -> bool:
        return any(map(_is_tensor, self.saved))
