"""Random ops, once `seed_random_ops` has given each a seed and a stream."""

import operator
from collections.abc import Callable
from typing import Any

import torch

from fuser._core import DType, Expr, ops
from fuser._torch.lowerings.table import Op, lowers, widen

Seed = tuple[Expr, int]


def seeded(
    name: str, seed: torch.Tensor, stream: int, *args: Any, **kwargs: Any
) -> Any:
    """The op of that name, as a pure function. This runs if it is not lowered."""
    devices = [seed.device] if seed.is_cuda else []
    with torch.random.fork_rng(devices):
        generator = (
            torch.cuda.default_generators[seed.device.index]
            if seed.is_cuda
            else torch.default_generator
        )
        generator.manual_seed(int(seed) ^ stream)
        return operator.attrgetter(name)(torch.ops)(*args, **kwargs)


def _rand(op: Op, seed: Seed, *args: Any, **kwargs: Any) -> Expr:
    return op.graph.uniform(op.shape, op.dtype, *seed)


def _randn(op: Op, seed: Seed, *args: Any, **kwargs: Any) -> Expr:
    return op.graph.normal(op.shape, op.dtype, *seed)


def _uniform(op: Op, seed: Seed, x: Expr, low: float = 0, high: float = 1) -> Expr:
    drawn = ops.fma(widen(_rand(op, seed)), high - low, low).to(op.dtype)
    return ops.where(drawn == high, low, drawn)


def _normal(op: Op, seed: Seed, x: Expr, mean: float = 0, std: float = 1) -> Expr:
    return ops.fma(widen(_randn(op, seed)), std, mean)


def _bernoulli(op: Op, seed: Seed, x: Expr, p: float = 0.5, **kwargs: Any) -> Expr:
    return op.graph.uniform(op.shape, DType.float32, *seed) < p


def _dropout(
    op: Op, seed: Seed, x: Expr, p: float, train: bool | None
) -> tuple[Expr, Expr]:
    p = 0 if train is False else p
    kept = op.graph.uniform(x.shape, DType.float32, *seed) >= p
    return widen(x) * kept * (1 / (1 - p) if p < 1 else 0), kept


RANDOM: dict[str, Callable[..., Any]] = {
    "aten.bernoulli.p": _bernoulli,
    "aten.native_dropout.default": _dropout,
    "aten.normal_functional.default": _normal,
    "aten.rand.default": _rand,
    "aten.rand.generator": _rand,
    "aten.rand_like.default": _rand,
    "aten.randn.default": _randn,
    "aten.randn.generator": _randn,
    "aten.randn_like.default": _randn,
    "aten.uniform.default": _uniform,
}


@lowers(seeded)
def _seeded(
    op: Op, name: str, seed: Expr, stream: int, *args: Any, **kwargs: Any
) -> Any:
    return RANDOM[name](op, (seed, stream), *args, **kwargs)
