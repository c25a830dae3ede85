#!/usr/bin/env python3
"""Times one small RMSNorm a call, where the host is the limit.

The ways take turns, since host times drift. A time is the median over rounds of
calls that are queued without a wait between them.
"""

import argparse
import statistics
import time
import types
from collections.abc import Callable
from typing import Any

import torch

import fuser
from fuser import DType, Expr, ops

ROUNDS, CALLS = 21, 500
Function = Callable[..., Any]


def rms_norm(x: torch.Tensor, weight: torch.Tensor) -> torch.Tensor:
    wide = x.float()
    scale = torch.rsqrt(wide.pow(2).mean(-1, keepdim=True) + 1e-6)
    return (wide * scale).to(x.dtype) * weight


@fuser.jit
def traced_rms_norm(x: Expr, weight: Expr) -> Expr:
    wide = x.to(DType.float32)
    scale = ops.rsqrt(ops.mean(wide * wide, -1, keepdim=True) + 1e-6)
    return (wide * scale).to(x.dtype) * weight


def compile_copy(**options: Any) -> Function:
    """Dynamo keeps its guards by code object, so each way gets one of its own."""
    copy = types.FunctionType(rms_norm.__code__.replace(), globals())
    return torch.compile(copy, **options)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--rows", type=int, default=16)
    parser.add_argument("--width", type=int, default=4096)
    options = parser.parse_args()
    kind = {"device": options.device, "dtype": torch.bfloat16}
    x = torch.randn(options.rows, options.width, **kind)
    weight = torch.randn(options.width, **kind)
    ways: dict[str, Function] = {
        "torch.add": torch.add,
        "fuser.jit": traced_rms_norm,
        "eager": rms_norm,
        "Dynamo alone": compile_copy(backend=lambda *_: lambda x, weight: (x,)),
        "Inductor": compile_copy(dynamic=False),
        "Fuser": compile_copy(backend="fuser", dynamic=False),
        "Inductor, dynamic": compile_copy(dynamic=True),
        "Fuser, dynamic": compile_copy(backend="fuser", dynamic=True),
    }
    samples: dict[str, list[float]] = {name: [] for name in ways}
    for _ in range(ROUNDS):
        for name, way in ways.items():
            way(x, weight)[0, 0].item()
            start = time.perf_counter()
            for _ in range(CALLS):
                y = way(x, weight)
            y[0, 0].item()
            samples[name].append((time.perf_counter() - start) / CALLS * 1e6)
    for name, times in samples.items():
        print(f"{name:20}{statistics.median(times):6.1f} us")


if __name__ == "__main__":
    main()
