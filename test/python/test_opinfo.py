"""A sample of PyTorch's OpInfo database, in a process of its own."""

import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.parametrize(
    "options",
    [
        "--every 9 --samples 1",
        "--every 23 --samples 1 --dtypes float32 --grad --dynamic",
    ],
)
def test_sample(options, device):
    script = Path(__file__).with_name("opinfo.py")
    command = [sys.executable, script, "--device", device, *options.split()]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
