#!/usr/bin/env python3
"""Times five ops over 40 widths of row, each on about 256 MB, to show any cliffs.

    widths.py measure FILE.json [--modes inductor,fuser,fuser-dynamic] [--jobs N]
    widths.py plot FILE.json FILE.svg

Times, floors and checks are those of race.py. The processes compile at once, and
then take turns to measure.
"""

import argparse
import itertools
import json
import multiprocessing
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import race
import torch
import workloads

TRAFFIC = 256 << 20
TARGET = 1.35
DTYPES = {"bf16": torch.bfloat16, "f32": torch.float32}
# From 8 to 262,144 in equal ratios. They are odd and multiples of 8 in turn.
WIDTHS = [
    width | 1 if i % 2 and i < 39 else 8 * round(width / 8)
    for i, width in enumerate(round(8 * 2 ** (15 * i / 39)) for i in range(40))
]


def transpose(x: torch.Tensor) -> torch.Tensor:
    return x.t().contiguous()


# The function, the matrices that it moves, and its arguments: matrices, values for
# each row, and values for each column.
OPS: dict[str, tuple[race.Function, int, str]] = {
    "softmax": (workloads.softmax, 2, "m"),
    "layer norm": (workloads.layer_norm, 2, "mcc"),
    "layer norm backward": (workloads.layer_norm_bwd, 3, "mmrrcc"),
    "column sum": (workloads.column_sum, 1, "m"),
    "transpose": (transpose, 2, "m"),
}
Case = tuple[str, str, int]


def make_args(op: str, dtype: str, width: int) -> race.Arguments:
    _, matrices, kinds = OPS[op]
    rows = TRAFFIC // (matrices * width * DTYPES[dtype].itemsize)
    shapes = {"m": (rows, width), "r": (rows, 1), "c": (width,)}
    return tuple(
        torch.randn(
            shapes[kind], device="cuda", dtype=None if kind == "r" else DTYPES[dtype]
        )
        for kind in kinds
    )


def measure_share(
    cases: list[Case], modes: list[str], compiled: Any, turn: Any
) -> list[dict[str, Any]]:
    rows = []
    try:
        torch._dynamo.config.recompile_limit = len(cases) * len(modes)
        torch._dynamo.config.accumulated_recompile_limit = len(cases) * len(modes)
        torch._dynamo.config.fail_on_recompile_limit_hit = True
        functions = {(x, m): race.MODES[m](OPS[x][0]) for x in OPS for m in modes}
        for case, mode in itertools.product(cases, modes):
            functions[case[0], mode](*make_args(*case))
        torch.cuda.synchronize()
        torch.cuda.empty_cache()
    finally:
        compiled.wait()

    with turn:
        time.sleep(0.5)
        rate = race.measure_copy_rate()
        for op, dtype, width in cases:
            sets = [make_args(op, dtype, width) for _ in range(2)]
            row: dict[str, Any] = {"op": op, "dtype": dtype, "width": width}
            # Timings that closely follow the release of much memory are slow.
            torch.cuda.empty_cache()
            time.sleep(0.02)
            timings = [race.replay(functions[op, mode], sets) for mode in modes]
            for mode, (taken, result) in zip(modes, timings, strict=True):
                race.check(result, OPS[op][0], sets[0])
                row[mode] = round(taken * rate / race.nbytes((sets[0], result)), 3)
            print(*row.values(), flush=True)
            rows.append(row)
        torch.cuda.synchronize()
    return rows


def measure(options: argparse.Namespace) -> None:
    cases = list(itertools.product(OPS, DTYPES, WIDTHS))
    modes, jobs = options.modes.split(","), options.jobs
    context = multiprocessing.get_context("spawn")
    with context.Manager() as manager, ProcessPoolExecutor(jobs, context) as pool:
        shared = modes, manager.Barrier(jobs), manager.Lock()
        shares = [
            pool.submit(measure_share, cases[i::jobs], *shared) for i in range(jobs)
        ]
        rows = [row for share in shares for row in share.result()]
    options.json.write_text(json.dumps(rows))
    for mode in modes:
        above = sum(row[mode] > TARGET for row in rows)
        print(f"{mode}: {above} of {len(rows)} above {TARGET}x the floor")


def plot(options: argparse.Namespace) -> None:
    from matplotlib import pyplot  # type: ignore[import-not-found, unused-ignore]

    rows = sorted(json.loads(options.json.read_text()), key=lambda row: row["width"])
    pyplot.rcParams.update({"svg.fonttype": "none", "font.size": 9})
    figure, panels = pyplot.subplots(
        len(OPS), 2, figsize=(9, 10), sharex=True, sharey=True, layout="constrained"
    )
    for panel, kind in zip(panels.flat, itertools.product(OPS, DTYPES), strict=True):
        own = [row for row in rows if (row["op"], row["dtype"]) == kind]
        for mode in (key for key in own[0] if key in race.MODES):
            panel.plot(WIDTHS, [row[mode] for row in own], label=mode, linewidth=1.2)
        panel.axhline(TARGET, color="gray", linestyle=":", label=f"{TARGET}x")
        panel.set(title=", ".join(kind), xscale="log", yscale="log", ylim=(0.9, 8))
        panel.set_yticks([1, 2, 4, 8], ["1x", "2x", "4x", "8x"])
        panel.minorticks_off()
    panels[0, 1].legend()
    figure.supxlabel("Elements in a row")
    figure.supylabel("Time over the floor")
    figure.savefig(options.svg, metadata={"Date": None, "Creator": None})


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    commands = parser.add_subparsers(required=True)
    measuring, plotting = commands.add_parser("measure"), commands.add_parser("plot")
    for command, run in ((measuring, measure), (plotting, plot)):
        command.add_argument("json", type=Path)
        command.set_defaults(run=run)
    measuring.add_argument("--modes", default="inductor,fuser,fuser-dynamic")
    measuring.add_argument("--jobs", type=int, default=8)
    plotting.add_argument("svg", type=Path)
    options = parser.parse_args()
    options.run(options)


if __name__ == "__main__":
    main()
