"""What a budget may assume of the ops that PyTorch runs."""

import math
from dataclasses import dataclass
from typing import Any

import torch
from torch.fx import Node, map_arg

from fuser._torch import private
from fuser._torch.nodes import example_of, is_collective, is_op, namespace, tensors_in
from fuser._torch.seeds import draw_seed
from fuser._torch.sizes import Size, Sizes

_ATTENTIONS = {
    f"_scaled_dot_product_{name}"
    for name in (
        "cudnn_attention",
        "efficient_attention",
        "flash_attention",
        "flash_attention_for_cpu",
    )
}
_POOLINGS = {"avg_pool2d", "avg_pool3d", "max_pool2d_with_indices"}
_SLOWDOWN = 2
"""The time of an operation in attention or a convolution, over one in a product."""


@dataclass(frozen=True)
class Traits:
    """As for `fusion.call`."""

    is_repeatable: bool = False
    flops: Size = 0
    workspace: Size = 0
    may_be_random: bool = False
    """If so, it repeats its result only with the generator's state."""


def _measure(tensor: torch.Tensor, sizes: Sizes) -> Size:
    return math.prod(sizes.shape(tensor), start=tensor.itemsize)


def _describe_attention(is_backward: bool, op: dict[str, Any], sizes: Sizes) -> Traits:
    query, key = op["query"], op["key"]
    *heads, queries, width = sizes.shape(query)
    keys, rows = sizes(key.shape[-2]), math.prod([*heads, width])
    flops = (2 if op["is_causal"] else 4) * _SLOWDOWN * rows * queries * keys
    if not is_backward:
        return Traits(True, flops, may_be_random=op["dropout_p"] != 0)
    # The GPU's kernels sum the queries' gradient in f32, may copy the tangent,
    # and have gradients of keys and values for every head of the queries.
    workspace = rows * (4 * queries + query.itemsize * (queries + 2 * keys))
    return Traits(False, flops * 5 // 2, workspace if query.is_cuda else 0)


def _describe_convolution(
    is_backward: bool, op: dict[str, Any], result: Any, sizes: Sizes
) -> Traits:
    x, weight = op["input"], op["weight"]
    y = op["grad_output"] if is_backward else result
    positions = sizes.shape(x if op["transposed"] else y)
    flops = 2 * _SLOWDOWN * math.prod(positions + sizes.shape(weight)[1:])
    # cuDNN may convert each tensor to the layout of its kernel.
    workspace = sum(_measure(tensor, sizes) for tensor in (x, weight, y))
    return Traits(
        # A transposed convolution may add atomically.
        not (is_backward or op["transposed"]),
        flops * (1 + is_backward),
        workspace if x.is_cuda else 0,
    )


def find_traits(node: Node, sizes: Sizes) -> Traits:
    if namespace(node) != "aten" or not isinstance(node.target, private.OpOverload):
        # Custom ops seldom say whether they are random.
        is_unknown = is_op(node) and not is_collective(node)
        return Traits(may_be_random=is_unknown or node.target is draw_seed)
    is_tagged = torch.Tag.nondeterministic_seeded in node.target.tags
    full_name, _ = private.overload_name(node.target)
    name = full_name.removesuffix("_backward")
    if name not in _ATTENTIONS and name != "convolution":
        return Traits(full_name in _POOLINGS, may_be_random=is_tagged)

    examples: Any = map_arg((node.args, node.kwargs), example_of)
    tensors = tensors_in([examples, example_of(node)])
    if not all(sizes.knows(size) for tensor in tensors for size in tensor.shape):
        return Traits(may_be_random=is_tagged)
    op = private.name_arguments(node.target, *examples)
    if name in _ATTENTIONS:
        return _describe_attention(name != full_name, op, sizes)
    return _describe_convolution(name != full_name, op, example_of(node), sizes)
