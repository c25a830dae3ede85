#!/usr/bin/env python3
"""Plots step time against peak memory, from what `models.py train --json` wrote."""

import argparse
import json
from collections import defaultdict
from pathlib import Path

from matplotlib import pyplot  # type: ignore[import-not-found, unused-ignore]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("json", type=Path, nargs="+")
    parser.add_argument("svg", type=Path)
    options = parser.parse_args()
    models: dict[str, dict[str, tuple[float, float]]] = defaultdict(dict)
    for path in options.json:
        for name, row in json.loads(path.read_text()).items():
            model, setting = name.split()
            models[model][setting] = row["peak GiB"], row["step ms"]

    pyplot.rcParams.update({"svg.fonttype": "none", "font.size": 9})
    figure, panels = pyplot.subplots(
        1, len(models), figsize=(10, 3.5), squeeze=False, layout="constrained"
    )
    for panel, (model, points) in zip(panels.flat, models.items(), strict=True):
        own = [points.pop(x) for x in [*points] if x.startswith("fuser")]
        panel.plot(*zip(*sorted(own), strict=True), marker=".", label="fuser")
        for setting, point in points.items():
            panel.plot(*point, marker="s", linestyle="", label=setting)
        panel.set(title=model, xlim=(0, None))
        panel.legend()
    figure.supxlabel("Peak above the weights, GiB")
    figure.supylabel("Step, ms")
    figure.savefig(options.svg, metadata={"Date": None, "Creator": None})


if __name__ == "__main__":
    main()
