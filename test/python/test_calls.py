"""What makes calls cheap: shortcuts, replays and saved files."""

import gc
import subprocess
import sys
import weakref

import numpy as np
import pytest
import torch
import torch.nn.functional as F

import fuser
from fuser import ops
from support import compiled, fallbacks


def runs_wrappers(function, *args):
    """Whether a repeated call goes through AOTAutograd's Python."""
    function(*args)
    files = set()
    sys.setprofile(lambda frame, *_: files.add(frame.f_code.co_filename))
    try:
        function(*args)
    finally:
        sys.setprofile(None)
    return any("runtime_wrappers" in file for file in files)


def attend(x):
    return F.scaled_dot_product_attention(x, x * 2, x + 1, scale=0.5).relu()


def test_plain_inference_skips_the_wrappers(device, dynamic):
    x = torch.randn(2, 2, 4, 8, device=device)
    assert not runs_wrappers(compiled(lambda x: x + 1, dynamic=dynamic), x)
    with torch.no_grad():
        assert not runs_wrappers(compiled(attend, dynamic=dynamic), x)
        torch.testing.assert_close(compiled(attend, dynamic=dynamic)(x), attend(x))
    assert len(fallbacks()) == 1
    assert torch._dynamo.config.record_runtime_overhead


@pytest.mark.parametrize(
    "function",
    [lambda x: x.add_(1) * 2, lambda x: (x[0], x + 1), lambda x: x.sort().values],
    ids=["update", "view", "fallback with autograd on"],
)
def test_the_wrappers_stay_where_they_have_work(function):
    assert runs_wrappers(compiled(function), torch.ones(2, 3))


def test_a_fallback_is_not_cast_twice(device):
    def convolve(x):
        with torch.autocast(device, enabled=False):
            return F.conv1d(x, x)

    x = torch.randn(1, 2, 5, device=device)
    with torch.no_grad(), torch.autocast(device, torch.bfloat16):
        torch.testing.assert_close(compiled(convolve)(x), convolve(x))


def test_symbolic_sizes_cross_a_graph_break(device):
    def broken(x):
        y = x + 1
        torch._dynamo.graph_break()
        return y * 2

    function = compiled(broken, fullgraph=False)
    for size in (4, 5, 6):
        x = torch.ones(size, device=device)
        torch._dynamo.maybe_mark_dynamic(x, 0)
        assert function(x).tolist() == [4] * size
    assert fuser.stats().programs_compiled == 2


@torch.no_grad()
def test_replays_follow_new_inputs_and_weights(device):
    layers = [torch.nn.Linear(16, 16), torch.nn.LayerNorm(16), torch.nn.Linear(16, 16)]
    model = torch.nn.Sequential(*layers, torch.nn.GELU()).to(device)
    function = compiled(model, mode="reduce-overhead")
    x = torch.empty(4, 16, device=device)
    for step in range(12):
        layers[0].weight.normal_()
        given = x.normal_() if step < 10 else torch.randn_like(x)
        torch.testing.assert_close(function(given).cpu(), model(given).cpu())
    # The host's allocator need not repeat an address.
    assert device == "cpu" or fuser.stats().replays > 0


@torch.no_grad()
def test_a_graph_that_replays_can_be_captured(gpu):
    def chain(x):
        return ((x @ x).tanh() @ x).relu()

    function = compiled(chain, mode="reduce-overhead")
    x = torch.randn(16, 16, device=gpu)
    for _ in range(6):
        function(x)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        for _ in range(6):
            y = function(x)
    x.normal_()
    graph.replay()
    torch.testing.assert_close(y, chain(x))


def test_processes_that_start_together_share_one_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setenv("FUSER_CACHE_SIZE", "1GiB")
    code = """if True:
        import fuser, numpy
        total = fuser.jit(lambda x: fuser.ops.sum(x, -1))
        print(total(numpy.ones((2, 5), "f")), fuser.stats().kernels_compiled)"""
    command = [sys.executable, "-c", code]
    together = [subprocess.Popen(command, stdout=subprocess.PIPE) for _ in range(4)]
    assert all(x.communicate()[0].startswith(b"[5. 5.]") for x in together)
    assert subprocess.check_output(command) == b"[5. 5.] 0\n"
    assert sum(x.is_file() for x in tmp_path.rglob("*")) == 1


@fuser.jit
def center(x, gain):
    return (x - ops.mean(x, -1, keepdim=True)) * gain, x.mT


def test_a_saved_function_takes_other_sizes_and_strides(device, tmp_path):
    center.save(tmp_path / "center", (torch.ones(4, 8, device=device), 1.0))
    saved = fuser.load(tmp_path / "center", "emulator" if device == "cpu" else device)
    fuser.reset_stats()
    for x in torch.randn(4, 8, device=device), torch.randn(9, 5, device=device).T:
        torch.testing.assert_close(saved(x, 2.0), (2 * (x - x.mean(-1, True)), x.T))
    assert fuser.stats().kernels_compiled == 0
    with pytest.raises(fuser.InvalidArgumentError, match="expected dtype f32"):
        saved(x.double(), 2.0)


def test_a_saved_function_updates_and_calls_back(tmp_path):
    @fuser.jit(externals={"flip": np.flip})
    def reverse(x):
        x.graph.update(x, *x.graph.call("flip", [x], [fuser.Type(x.dtype, x.shape)]))

    reverse.save(tmp_path / "reverse", [np.ones(4, np.float32)])
    with pytest.raises(fuser.InvalidProgramError, match='calls "flip"'):
        fuser.load(tmp_path / "reverse", "emulator")
    saved = fuser.load(
        tmp_path / "reverse", "emulator", externals={"flip": lambda x: x[::-1].copy()}
    )
    x = np.arange(3, dtype=np.float32)
    saved(x)
    assert x.tolist() == [2, 1, 0]
    x.flags.writeable = False
    with pytest.raises(ValueError, match="argument 0"):
        saved(x)


def test_saving_and_loading_name_their_faults(tmp_path):
    with pytest.raises(TypeError, match="takes an example"):
        center.save(tmp_path / "center")
    example = np.ones((2, 3), np.float32), 1.0
    with pytest.raises(fuser.Error, match="missing"):
        center.save(tmp_path / "missing" / "center", example)
    center.save(tmp_path / "center", example, for_h100=True)
    with pytest.raises(fuser.DeviceError, match="saved for a GPU"):
        fuser.load(tmp_path / "center", "emulator")


def test_the_first_call_keeps_no_input(device):
    x = torch.ones(4, device=device, requires_grad=True) * 2
    function, given = compiled(lambda x: x.sin()), weakref.ref(x)
    function(x).sum().backward()
    del x
    gc.collect()
    assert given() is None
