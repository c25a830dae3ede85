"""The ops that PyTorch breaks into simpler ones while it traces.

Each decomposition adds to the time of tracing, so an op that has a lowering
keeps its form.
"""

import functools
from collections.abc import Callable
from typing import Any

import torch

from fuser._torch import private
from fuser._torch.lowerings import find_lowering
from fuser._torch.types import is_supported

aten = torch.ops.aten

# Beyond those that lead to the core ATen ops.
_EXTRA = """
    _batch_norm_no_update _batch_norm_with_update_functional addmv
    batch_norm_backward dist elu hardtanh leaky_relu linalg_vector_norm
    narrow_copy permute_copy unbind_copy view_copy
"""

_KEPT = [
    # The library's kernel is faster than what this would become.
    aten._scaled_dot_product_flash_attention_for_cpu,
    # Its decomposition rounds to other integers than the kernel does.
    aten.logspace,
]


def _only_for_supported(decomposition: Callable[..., Any]) -> Callable[..., Any]:
    """Spares an op that would only fall back in many pieces."""

    def decompose(*args: Any, **kwargs: Any) -> Any:
        leaves = private.tree_leaves((args, kwargs))
        if all(is_supported(x) for x in leaves if isinstance(x, torch.Tensor)):
            return decomposition(*args, **kwargs)
        return NotImplemented

    return decompose


@functools.cache
def get_decompositions() -> dict[Any, Callable[..., Any]]:
    table = private.decompositions(getattr(aten, name) for name in _EXTRA.split())
    return {
        op: _only_for_supported(decomposition)
        for op, decomposition in table.items()
        if getattr(op, "overloadpacket", None) not in _KEPT and not find_lowering(op)
    }
