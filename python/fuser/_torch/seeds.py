"""Makes random ops pure functions of one seed that PyTorch draws for each call.

A checkpointed region then recomputes them as it does any op. The seed lies on
the device, so each replay of a CUDA graph draws a new one.
"""

from typing import Any

import torch
from torch.fx import GraphModule, Node
from torch.utils.checkpoint import CheckpointPolicy

from fuser._torch import private
from fuser._torch.lowerings.random import RANDOM, seeded
from fuser._torch.types import is_supported


def draw_seed(device: torch.device) -> torch.Tensor:
    return torch.randint(-(2**63), 2**63 - 1, (), device=device)


def _is_random(node: Node) -> bool:
    return (
        isinstance(node.target, private.OpOverload)
        and str(node.target) in RANDOM
        and node.kwargs.get("generator") is None
    )


def seed_random_ops(module: GraphModule) -> None:
    graph = module.graph
    seeds: dict[torch.device, Node] = {}
    for stream, node in enumerate(filter(_is_random, [*graph.nodes])):
        result: Any = private.tree_leaves(node.meta["val"])[0]
        device = result.device
        if not is_supported(result) or device.type not in ("cpu", "cuda"):
            continue
        if device not in seeds:
            with graph.inserting_before(node):
                seeds[device] = graph.call_function(draw_seed, (device,))
            seeds[device].meta = node.meta | {
                "val": result.new_empty((), dtype=torch.int64),
                "tensor_meta": None,
                "recompute": CheckpointPolicy.MUST_SAVE,
            }
        node.args = (str(node.target), seeds[device], stream, *node.args)
        node.target = seeded
    if seeds:
        module.recompile()
