"""The commands that pip installs, which start the programs in the wheel."""

import os
import sys
from pathlib import Path
from typing import NoReturn


def _start(name: str) -> NoReturn:
    os.execv(Path(__file__).parent / "bin" / name, [name, *sys.argv[1:]])


def start_opt() -> NoReturn:
    _start("fuser-opt")


def start_run() -> NoReturn:
    _start("fuser-run")
