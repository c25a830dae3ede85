"""Explanations, profiles and interrupts."""

import signal
from xml.etree import ElementTree

import pytest
import torch
import torch.nn.functional as F

import fuser
from fuser import ops
from support import compiled


def test_explain_shows_a_whole_training_step(device):
    function = compiled(lambda x, w: F.conv1d(x.sin(), w).relu().mT.sum(1).sum())
    x = torch.randn(2, 3, 9, device=device)
    w = torch.randn(4, 3, 2, device=device, requires_grad=True)
    explanation = fuser.explain(lambda: function(x, w).backward())
    text = str(explanation)
    assert "In call 2" in text
    assert "(sin) at " + __file__ in text
    assert 'the call to "convolution_backward' in text
    assert f"kernels: {fuser.stats().launches}, " in text
    assert "calls and fallbacks: 2" in text
    assert "convolution" in "".join(ElementTree.fromstring(explanation.svg).itertext())


def test_explain_shows_layouts_and_cuts(device):
    function = fuser.jit(lambda x: x - ops.sum(x, [0], True) * ops.sum(x, [1], True))
    text = fuser.explain(function, torch.ones(40, 30, device=device).T).text
    assert "f32[30, 40] with strides [1, 30]" in text
    assert "cut at operand" in text


def test_profile_counts_runs_and_bytes(device):
    function, x = fuser.jit(lambda x: x + 1), torch.ones(1024, device=device)
    rows = fuser.profile(lambda: [function(x) for _ in range(3)]).text.splitlines()
    assert len(rows) == 3
    assert (rows[1].split()[1], rows[1].split()[3:5]) == ("3", ["8.00", "KiB"])


def test_an_error_ends_the_recording():
    with pytest.raises(ZeroDivisionError):
        fuser.explain(lambda: 1 / 0)
    assert fuser.explain(lambda: None).text.startswith("kernels: 0")


def test_ctrl_c_interrupts_a_compilation(device):
    count = 2000

    @fuser.jit
    def chain(x):
        for i in range(count):
            x = ops.cut(x * 0.5 + i)
        return x

    def interrupt(*_):
        if fuser.stats().kernels_compiled:
            signal.setitimer(signal.ITIMER_REAL, 0)
            raise KeyboardInterrupt

    previous = signal.signal(signal.SIGALRM, interrupt)
    signal.setitimer(signal.ITIMER_REAL, 0.01, 0.01)
    try:
        with pytest.raises(KeyboardInterrupt):
            chain(torch.ones(4, device=device))
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)
    assert 0 < fuser.stats().kernels_compiled < count
