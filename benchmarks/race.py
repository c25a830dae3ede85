#!/usr/bin/env python3
"""Times workloads under several torch.compile backends on one GPU, in one run.

    race.py WORKLOADS.py [--modes eager,inductor,inductor-dynamic,fuser] [-k NAME] [--json FILE]

A time is the median GPU time of one call, from replays of a CUDA graph that
rotates through more input than the L2 cache holds. The floor is each input read
once and each output written once at the device-to-device copy rate measured
here. The replayed result must be about as close to a float32 run as eager's is.
A wrong result, an error or a Fuser fallback makes the exit status 1.
"""

import argparse
import json
import math
import os
import runpy
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from typing import Any

for cache in ("TORCHINDUCTOR_CACHE_DIR", "XDG_CACHE_HOME", "CUDA_CACHE_PATH"):
    os.environ[cache] = tempfile.mkdtemp()

import torch  # noqa: E402
from torch.utils._pytree import tree_leaves  # noqa: E402

Function = Callable[..., Any]
Arguments = tuple[torch.Tensor, ...]


def with_dynamic_rows(compiled: Function) -> Function:
    """Leaves only the batch or token count symbolic, as in a real model."""

    def call(*args: torch.Tensor) -> object:
        for arg in args:
            if arg.dim() and len(arg) == len(args[0]):
                torch._dynamo.maybe_mark_dynamic(arg, 0)
        return compiled(*args)

    return call


MODES: dict[str, Callable[[Function], Function]] = {
    "eager": lambda f: f,
    "inductor": lambda f: torch.compile(f, dynamic=False),
    "inductor-rows": lambda f: with_dynamic_rows(torch.compile(f)),
    "inductor-dynamic": lambda f: torch.compile(f, dynamic=True),
    "inductor-tuned": lambda f: torch.compile(
        f, dynamic=False, mode="max-autotune-no-cudagraphs"
    ),
    "fuser": lambda f: torch.compile(f, backend="fuser", dynamic=False),
    "fuser-rows": lambda f: with_dynamic_rows(torch.compile(f, backend="fuser")),
    "fuser-dynamic": lambda f: torch.compile(f, backend="fuser", dynamic=True),
}
ROTATED_BYTES = 256 << 20
LARGE_MICROSECONDS = 10


def nbytes(values: object) -> int:
    return sum(v.nbytes for v in tree_leaves(values))


def replay(fn: Function, arg_sets: list[Arguments]) -> tuple[float, object]:
    """Returns the microseconds a call, and the result for the first set of arguments."""
    calls = arg_sets * max(1, 8 // len(arg_sets))
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        result = fn(*calls[0])
        for args in calls[1:]:
            fn(*args)
    samples = []
    for _ in range(12):
        start, stop = (
            torch.cuda.Event(enable_timing=True),
            torch.cuda.Event(enable_timing=True),
        )
        start.record()
        graph.replay()
        stop.record()
        stop.synchronize()
        samples.append(start.elapsed_time(stop) * 1e3 / len(calls))
    return statistics.median(samples[3:]), result


def measure_copy_rate() -> float:
    """In bytes a microsecond, read and written."""
    source = torch.randn(1 << 28, device="cuda")
    return 2 * source.nbytes / replay(torch.neg, [(source,)])[0]


def check(result: object, fn: Function, args: Arguments) -> None:
    wide = fn(*(a.float() if a.is_floating_point() else a for a in args))
    for got, eager, want in zip(
        *map(tree_leaves, (result, fn(*args), wide)), strict=True
    ):
        if (got.dtype, got.shape) != (eager.dtype, eager.shape):
            raise ValueError(
                f"got {got.dtype} {got.shape}, want {eager.dtype} {eager.shape}"
            )
        got, eager, want = got.float(), eager.float(), want.float()
        for order in (2, math.inf):
            error, usual, size = (
                torch.linalg.vector_norm(v, order).item()
                for v in (got - want, eager - want, want)
            )
            if not error <= 3 * usual + 2e-5 * size:
                raise ValueError(
                    f"wrong result: error {error / size:.1e} in the {order}-norm, eager's {usual / size:.1e}"
                )


def measure(
    mode: str, fn: Function, make_args: Callable[[], Arguments]
) -> dict[str, float]:
    torch._dynamo.reset()
    torch.manual_seed(0)
    args = make_args()  # Fresh for each mode: marks of dynamic sizes stay on a tensor.
    arg_sets = [args] + [
        make_args() for _ in range(min(32, ROTATED_BYTES // nbytes(args)))
    ]
    compiled = MODES[mode](fn)
    start = time.perf_counter()
    compiled(*args)
    torch.cuda.synchronize()
    first_call = time.perf_counter() - start
    microseconds, result = replay(compiled, arg_sets)
    check(result, fn, args)
    if mode.startswith("fuser"):
        import fuser

        fallbacks = dict(fuser.stats().fallbacks)
        fuser.reset_stats()
        if fallbacks:
            raise ValueError(f"fell back to PyTorch for {fallbacks}")
    return {mode: microseconds, f"{mode} first call s": first_call}


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("workloads")
    parser.add_argument(
        "--modes", default="eager,inductor,inductor-dynamic,fuser,fuser-dynamic"
    )
    parser.add_argument("-k", default="")
    parser.add_argument("--json")
    options = parser.parse_args()
    modes = options.modes.split(",")
    columns = ["floor", *modes]

    bytes_per_us = measure_copy_rate()
    print(
        f"{torch.cuda.get_device_name()}, torch {torch.__version__}, copy {bytes_per_us / 1e3:.0f} GB/s; times in us"
    )
    print(f"{'':38}" + "".join(f"{column:>17}" for column in columns))
    rows, failed = {}, set()
    for name, (fn, make_args) in runpy.run_path(options.workloads)["WORKLOADS"].items():
        if options.k not in name:
            continue
        args = make_args()
        row = rows[name] = {"floor": nbytes((args, fn(*args))) / bytes_per_us}
        for mode in modes:
            try:
                row |= measure(mode, fn, make_args)
            except Exception as error:  # One failure must not cost the rest of the run.
                failed.add(mode)
                print(f"  {mode}: {' '.join(str(error).split())[:200]}")
        print(
            f"{name:38}"
            + "".join(f"{row.get(column, math.nan):17.1f}" for column in columns),
            flush=True,
        )
        if options.json:
            with open(options.json, "w") as file:
                json.dump(rows, file, indent=1)

    large = [row for row in rows.values() if row["floor"] > LARGE_MICROSECONDS]
    for mode in modes:
        if mode in failed:
            print(f"{mode}: failed")
        elif large:
            mean = statistics.geometric_mean(row[mode] / row["floor"] for row in large)
            print(
                f"{mode}: {mean:.2f}x the floor (geometric mean of {len(large)} large)"
            )
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
