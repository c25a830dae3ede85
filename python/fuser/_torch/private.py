"""Every private name of PyTorch that Fuser uses.

The bindings import this for the first tensor that they meet, so the compiler
stack is imported only by the functions that need it.
"""

import contextlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, cast

import torch
from torch import OutOfMemoryError as OutOfMemoryError
from torch import Tensor as Tensor
from torch._C._dynamo import guards
from torch._ops import HigherOrderOperator as HigherOrderOperator
from torch._ops import OpOverload as OpOverload
from torch.utils._pytree import tree_leaves as tree_leaves

from fuser._core import DType

_C: Any = torch._C
_guards: Any = guards

# For the bindings.
EXCHANGE_TABLE = getattr(Tensor, "__dlpack_c_exchange_api__")  # noqa: B009
DTYPES: list[torch.dtype] = [getattr(torch, dtype.name) for dtype in DType]
empty_strided_cpu = _guards._empty_strided_cpu
empty_strided_cuda = _guards._empty_strided_cuda
reinterpret = _guards._reinterpret_tensor
enter_device = torch.cuda._exchange_device
leave_device = torch.cuda._maybe_exchange_device
is_neg = Tensor.is_neg
is_zeros = Tensor._is_zerotensor
without_autocast = _C._DisableAutocast
is_grad_enabled = torch.is_grad_enabled
count_gpus = torch.cuda.device_count


def write_back(original: Tensor, clone: Tensor) -> None:
    """Passes on an update of a clone that stood in for an argument."""

    def to_bytes(x: Tensor) -> Tensor:
        packed = x.detach().clone(memory_format=torch.contiguous_format)
        return packed.view(-1).view(torch.uint8)

    if not torch.equal(to_bytes(original), to_bytes(clone)):
        original.data.copy_(clone)


def storage_id(tensor: Tensor) -> int:
    return int(tensor.untyped_storage()._cdata)


def shares_storage(tensor: Tensor) -> bool:
    """Whether a second tensor uses the storage."""
    storage = tensor.untyped_storage()
    return bool(_C._storage_Use_Count(storage._cdata) > 2)


def mutates(op: object) -> bool:
    return isinstance(op, OpOverload) and op._schema.is_mutable


def overload_name(op: OpOverload) -> tuple[str, str]:
    """As in `("add", "Tensor")`."""
    return op._opname, op._overloadname


def name_arguments(
    op: OpOverload, args: Sequence[Any], kwargs: Mapping[str, Any]
) -> dict[str, Any]:
    defaults = {x.name: x.default_value for x in op._schema.arguments}
    return {**defaults, **dict(zip(defaults, args, strict=False)), **kwargs}


def passes_token(op: object) -> bool:
    """Whether it wraps an op with effects, to keep that in order."""
    return isinstance(op, HigherOrderOperator) and op.name() == "with_effects"


def find_version(value: object) -> int | None:
    """A number that changes when a tensor is updated in place."""
    is_counted = isinstance(value, Tensor) and not value.is_inference()
    return value._version if is_counted else None  # type: ignore[attr-defined]


def find_own_node_number() -> int:
    """Inside an autograd function's `forward`, the `node_number` of its node."""
    return int(_C._autograd._get_sequence_nr()) - 1


def node_number(node: Any) -> int:
    """It rises with each node of autograd's graph that a thread makes."""
    return int(node._sequence_nr())


def has_saved_tensor_hooks() -> bool:
    return _C._autograd._top_saved_tensors_default_hooks(True) is not None


def find_fastest_form(op: OpOverload) -> Callable[..., Any]:
    """Attention and convolution have functions that parse their arguments faster.
    For other ops, the function of that name may mean another overload."""
    name = op._opname
    is_known = name == "convolution" or name.startswith("_scaled_dot_product_")
    if is_known and (op.namespace, op._overloadname) == ("aten", "default"):
        return getattr(_C._VariableFunctions, name, op)
    return op


def symbolic(size: torch.SymInt) -> tuple[Any, Any]:
    """The size as a SymPy expression, and the `ShapeEnv` of its symbols."""
    return size.node.expr, size.node.shape_env


def example_size(size: torch.SymInt) -> int | None:
    """The value that tracing saw, if it saw one. This adds no guard."""
    return cast(int | None, size.node.hint)


def decompositions(extra: Iterable[Any]) -> dict[Any, Callable[..., Any]]:
    """Those that lead to the core ATen ops, and those of `extra`."""
    from torch._decomp import (
        _core_aten_decompositions_post_autograd,
        get_decompositions,
    )

    return _core_aten_decompositions_post_autograd() | get_decompositions([*extra])


def partition(*args: Any, **kwargs: Any) -> Any:
    from torch._functorch.partitioners import min_cut_rematerialization_partition

    return min_cut_rematerialization_partition(*args, **kwargs)


def aot_autograd(**kwargs: Any) -> Callable[..., Callable[..., Any]]:
    from torch._dynamo.backends.common import aot_autograd

    return aot_autograd(**kwargs)


def decline_donations() -> None:
    """Keeps AOTAutograd from refusing `retain_graph` on account of saved tensors
    that it lets the backward graph overwrite. Fuser overwrites none."""
    from torch._guards import TracingContext

    metadata = getattr(TracingContext.try_get(), "fw_metadata", None)
    if metadata and metadata.bw_donated_idxs:
        # The runtime's wrappers hold the same list.
        metadata.bw_donated_idxs.clear()


def _has_subclasses(metadata: Any) -> bool:
    from torch._functorch._aot_autograd.schemas import SubclassCreationMeta

    return any(
        isinstance(x, SubclassCreationMeta)
        for x in (*metadata.subclass_inp_meta, *metadata.subclass_fw_graph_out_meta)
    )


def find_aliases() -> tuple[dict[int, int], dict[int, int]]:
    """The outputs of the forward graph that are the new values of inputs, and those
    that are views of inputs. Both map an output's position to an input's."""
    from torch._functorch._aot_autograd.schemas import OutputType
    from torch._guards import TracingContext

    metadata = getattr(TracingContext.try_get(), "fw_metadata", None)
    # Subclasses are unpacked into other positions, and take their own views.
    if not metadata or _has_subclasses(metadata):
        return {}, {}
    tokens, updated = len(metadata.tokens), metadata.mutated_inp_runtime_indices
    return {o: tokens + i for o, i in enumerate(updated, tokens)}, {
        o: tokens + info.base_idx
        for o, info in enumerate(metadata.output_info, tokens + len(updated))
        if info.output_type is OutputType.alias_of_input
    }


def find_dynamic_outputs() -> dict[int, set[int]] | None:
    """For the inference graph that is compiling, the axes of each output that
    AOTAutograd's wrappers would mark. None if they have more to do than that."""
    from torch._functorch import config
    from torch._functorch._aot_autograd.schemas import MutationType
    from torch._guards import TracingContext

    context = TracingContext.try_get()
    if not context or context.fakify_first_call or config.functionalize_rng_ops:
        return None
    metadata = context.fw_metadata
    if (
        not metadata
        or metadata.tokens
        or metadata.num_outputs_aliased
        or metadata.num_intermediate_bases
        or metadata.grad_enabled_mutation is not None
        or any(x.mutation_type != MutationType.NOT_MUTATED for x in metadata.input_info)
        or _has_subclasses(metadata)
    ):
        return None
    outputs = enumerate(metadata.output_info)
    return {i: info.dynamic_dims for i, info in outputs if info.dynamic_dims}


def mark_dynamic(tensor: Any, axes: set[int]) -> None:
    """Has a graph that takes the tensor keep these sizes symbolic."""
    marked = getattr(tensor, "_dynamo_weak_dynamic_indices", None)
    tensor._dynamo_weak_dynamic_indices = axes | marked if marked else axes.copy()


def drop_profiler_range() -> None:
    """Keeps Dynamo from putting a range around the code that fetches the inputs of
    the graph that is compiling. Even with no profiler, that costs as much as a
    launch. Other frames keep it."""
    from torch._dynamo import config, symbolic_convert

    if frame := getattr(symbolic_convert.tls, "current_tx", None):
        changes = contextlib.ExitStack()
        changes.enter_context(config.patch(record_runtime_overhead=False))
        frame.output.add_cleanup_hook(changes.close)


def is_autocast_enabled() -> bool:
    return bool(_C._is_any_autocast_enabled())


def mark_boxed(function: Any) -> None:
    function._boxed_call = True
