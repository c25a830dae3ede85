"""Outputs that are views of an input which the graph updates.

The graph takes them from the input's new value. AOTAutograd then applies their
strides and offset to the input itself, which may lie otherwise in its storage.
So they must be views of the input from the start.
"""

import operator
from typing import Any

from torch.fx import GraphModule, Node
from torch.fx.node import map_arg

from fuser._torch import private
from fuser._torch.nodes import example_of, is_update

VIEWS_UPDATE = "fuser_views_update"
"""Marks the views that PyTorch must take: Fuser would copy the old value."""


def _rebase(view: Node, old: Node, new: Node) -> Node | None:
    """Repeats on `new` the views that lead from `old` to `view`, if any do."""
    if view is old:
        return new
    target: Any = view.target
    if not (target is operator.getitem or getattr(target, "is_view", False)):
        return None
    source = _rebase(view.all_input_nodes[0], old, new)
    if source is None:
        return None
    copy = view.graph.node_copy(view)
    copy.update_arg(0, source)
    copy.meta[VIEWS_UPDATE] = True
    args: Any = map_arg(copy.args, example_of)
    with example_of(new).fake_mode:
        copy.meta["val"] = target(*args, **copy.kwargs)
    return copy


def view_updated_inputs(module: GraphModule) -> None:
    graph = module.graph
    inputs, end = graph.find_nodes(op="placeholder"), graph.output_node()
    outputs = private.tree_leaves(end.args)
    updated, views = private.find_aliases()
    values = {inputs[i]: outputs[o] for o, i in updated.items()}
    values |= {x.args[0]: x.args[1] for x in graph.nodes if is_update(x)}
    for o, i in views.items():
        if inputs[i] in values:
            with graph.inserting_before(end):
                view = _rebase(outputs[o], values[inputs[i]], inputs[i])
            outputs[o] = view or outputs[o]
            end.args = (tuple(outputs),)
