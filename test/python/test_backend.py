"""The contract of a torch.compile backend."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
import torch.nn.functional as F
from torch.utils.checkpoint import checkpoint

import fuser
from cases import eighths, ints, normal
from support import assert_as_accurate, check_case, compiled, fallbacks, in_float64


def test_the_backend_needs_no_import():
    code = (
        "import torch; print(torch.compile(torch.neg, backend='fuser')(torch.ones(1)))"
    )
    assert subprocess.check_output([sys.executable, "-c", code]) == b"tensor([-1.])\n"


def test_unknown_options_are_refused():
    with pytest.raises(Exception, match=r"no options \['unroll'\]"):
        compiled(torch.neg, options={"unroll": 2})(torch.ones(1))


def test_one_program_serves_all_shapes(device):
    function = compiled(lambda x, w: F.silu(F.rms_norm(x, w.shape, w)), dynamic=True)
    for rows, width in [(3, 40), (70, 48), (9, 56)]:
        x, w = normal(device, rows, width), normal(device, width)
        torch.testing.assert_close(function(x, w), F.silu(F.rms_norm(x, w.shape, w)))
    assert (fuser.stats().programs_compiled, fuser.stats().launches) == (1, 3)


def test_sizes_that_only_guards_show_to_be_equal(device):
    def function(x, y):
        halves = x.view(x.shape[0] // y.shape[0], -1)
        return halves.flatten() + x, x[::2] * x[1::2], torch.cat([halves, y[None]])

    def calls():
        return [
            (eighths(device, a * b), eighths(device, b)) for a, b in [(4, 5), (6, 7)]
        ]

    check_case(function, calls, device, dynamic=True)


def test_slices_and_pads_at_their_limits(device, dynamic):
    def function(x, n):
        y = x + 1
        y[:, -n:] = 0
        y[1::2, n - 2] *= 3
        return (
            y,
            x[-100:n, n:100] * 2,
            x[50:] + 1,
            F.pad(x, (-1, n, 2, -n)),
            x[n - 4] - 1,
        )

    def calls():
        return [(eighths(device, 7, 9), 3), (eighths(device, 8, 6), 5)]

    check_case(function, calls, device, dynamic=dynamic)


def test_an_output_does_not_end_up_in_an_updated_input(device, dynamic):
    def function(x, y):
        new, old = y * 2, x.clone()
        x.copy_(new)
        return new, old, x, x[1:].t()

    def calls():
        return [(eighths(device, 4, 6), eighths(device, 4, 6))]

    check_case(function, calls, device, ["slice", "t"], dynamic=dynamic)


@pytest.mark.parametrize("how", ["index_copy_", "index_put_", "slice", "two_indices"])
def test_a_cache_is_updated_in_place(how, device):
    def function(cache, rows, at):
        if how == "index_copy_":
            cache.index_copy_(1, at, rows)
        elif how == "index_put_":
            cache[:, at] = rows
        elif how == "slice":
            cache[:, 5:7] = rows
        else:
            cache[torch.arange(3, device=at.device)[:, None], at] = rows
        return cache.sum(1)

    def calls():
        at = torch.tensor([9, 500], device=device)
        return [(eighths(device, 3, 1024, 16), eighths(device, 3, 2, 16), at)]

    check_case(function, calls, device)
    # The sum and its workspace. The cache has 192 KiB.
    assert fuser.stats().peak_bytes < 4096


def test_host_tensors_at_any_address():
    def function(x, y):
        return x.add_(y) * 2

    x, y = (
        torch.frombuffer(bytearray(33), dtype=torch.float32, offset=1) for _ in "xy"
    )
    assert compiled(function)(x.fill_(1), y.fill_(2)).tolist() == [6] * 8
    assert x.tolist() == [3] * 8


def test_an_index_out_of_range_names_its_line(device):
    function = compiled(lambda table, ids: F.embedding(ids, table) + 1)
    table = normal(device, 4, 8)
    with pytest.raises(IndexError, match=r"test_backend\.py:\d+"):
        function(table, torch.tensor([1, 4], device=device))
        fuser.synchronize("emulator" if device == "cpu" else device)
    ids = torch.tensor([1, 3], device=device)
    torch.testing.assert_close(function(table, ids), table[ids] + 1)


def test_running_out_of_memory(device):
    function = compiled(lambda x: x[:, None] * x, dynamic=True)
    with pytest.raises(torch.OutOfMemoryError):
        function(torch.ones(1, device=device).expand(1 << 20))
    assert function(torch.ones(1, device=device).expand(3)).sum() == 9


def test_python_floats_keep_their_precision_and_compile_nothing(device):
    function = compiled(lambda x, gain: x * gain, dynamic=True)
    x = normal(device, 300).bfloat16()
    for gain in (1.003, 0.3337, 7.01):
        assert torch.equal(function(x, gain), x * gain)
    assert fuser.stats().programs_compiled == 1
    assert fallbacks() == set()


@pytest.mark.parametrize("dtype", [torch.float64, torch.bfloat16], ids=str)
def test_integers_become_floats_of_the_default_type(dtype, device):
    def function(n):
        return n / 3, n * 0.1, n > 300.5, n + 2**25 == 2.0**25 + 300

    torch.set_default_dtype(dtype)
    try:
        check_case(function, lambda: [(torch.arange(295, 305, device=device),)], device)
    finally:
        torch.set_default_dtype(torch.float32)


def test_backward_runs_again_and_after_other_calls(device, dynamic):
    def gradients(function):
        losses = [function(x).sum() for x in inputs]
        return [torch.autograd.grad(x, w, retain_graph=True) for x in losses * 2]

    def function(x):
        return ((x @ w).tanh().exp() @ w).sin()

    w = (eighths(device, 5, 5) / 4).requires_grad_()
    inputs = [eighths(device, 3, 5) for _ in range(2)]
    got = gradients(compiled(function, dynamic=dynamic))
    torch.testing.assert_close(got, gradients(function))


@pytest.mark.parametrize("order", [1, 2, float("inf")])
def test_gradients_are_clipped_by_their_norm(order, device):
    def function(*gradients):
        norm = torch.stack(torch._foreach_norm(gradients, order)).sum()
        torch._foreach_mul_(gradients, (1 / norm).clamp(max=1))
        return norm

    check_case(function, lambda: [(eighths(device, 7, 3), eighths(device, 5))], device)


def test_inputs_are_updated_through_views_and_from_each_other(device, dynamic):
    def function(x, y):
        old = x.clone()
        x[1:].mul_(2)
        x[:, 0].add_(y[:, 1])
        x.diagonal().fill_(3)
        y.t().copy_(old.t())
        return old, x.sum(), x[0]

    def calls():
        return [(eighths(device, 4, 5), eighths(device, 4, 5))]

    check_case(function, calls, device, ["select"], dynamic=dynamic)


def test_tangents_that_are_lazy(device):
    function = compiled(lambda x: x * 3)
    x = normal(device, 5).requires_grad_()
    negated = torch._neg_view(torch.ones(5, device=device))
    assert torch.autograd.grad(function(x), x, negated)[0].tolist() == [-3] * 5
    assert torch.autograd.grad(function(x).sgn().sum(), x)[0].tolist() == [0] * 5


LAYERS = {
    "layer_norm": lambda x, w, b: F.layer_norm(x.mT, w.shape, w, b),
    "rms_norm": lambda x, w, b: F.rms_norm(x.mT, w.shape, w, 1e-3) + b,
    "group_norm": lambda x, w, b: F.group_norm(x, 3, w, b),
    "batch_norm": lambda x, w, b: F.batch_norm(x, None, None, w, b, training=True),
    "frozen_norm": lambda x, w, b: F.batch_norm(x, b.detach(), w.detach().abs(), w, b),
    "softmax": lambda x, w, b: (x.mT * w).softmax(1) + (x.mT + b).log_softmax(-1),
    "gates": lambda x, w, b: (
        F.gelu(x.mT * w) + F.gelu(b, approximate="tanh") * F.silu(w)
    ),
}


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16], ids=str)
@pytest.mark.parametrize("name", LAYERS)
def test_layers_and_their_gradients(name, dtype, device):
    def run(function, tensors):
        *inputs, seed = [x.clone().requires_grad_() for x in tensors]
        y = function(*inputs)
        return y, torch.autograd.grad(y, inputs, seed.reshape(y.shape))

    tensors = [normal(device, *s).to(dtype) for s in [(4, 6, 21), (6,), (6,), (504,)]]
    layer = LAYERS[name]
    got = run(compiled(layer, dynamic=dtype == torch.float32), tensors)
    assert_as_accurate(got, run(layer, tensors), run(layer, map(in_float64, tensors)))
    assert fallbacks() == set()


def test_random_ops_follow_the_seed(device, dynamic):
    def function(x):
        return (
            torch.rand_like(x),
            torch.rand_like(x),
            torch.randn_like(x),
            F.dropout(x, 0.25),
            torch.empty_like(x).bernoulli_(0.25),
        )

    function, x = compiled(function, dynamic=dynamic), torch.ones(20000, device=device)
    torch.manual_seed(1)
    first, second = function(x), function(x)
    torch.manual_seed(1)
    torch.testing.assert_close(function(x), first, rtol=0, atol=0)
    assert not any(map(torch.equal, (*first, first[0]), (*second, first[1])))
    moments = [x.item() for draws in first for x in (draws.mean(), draws.var())]
    want = [1 / 2, 1 / 12, 1 / 2, 1 / 12, 0, 1, 1, 1 / 3, 1 / 4, 3 / 16]
    assert moments == pytest.approx(want, abs=0.04)
    assert fallbacks() == set()


@pytest.mark.parametrize("is_checkpointed", [False, True])
def test_backward_sees_the_dropout_of_forward(is_checkpointed, device):
    def block(x):
        return F.dropout(F.dropout(x, 0.5) * 3, 0.5)

    def function(x):
        return (
            checkpoint(block, x, use_reentrant=False) if is_checkpointed else block(x)
        )

    x, saved = torch.ones(4096, device=device, requires_grad=True), []
    with torch.autograd.graph.saved_tensors_hooks(
        lambda t: saved.append(t) or t, lambda t: t
    ):
        y = compiled(function)(x)
    y.sum().backward()
    assert torch.equal(x.grad, y)
    assert 900 < y.count_nonzero() < 1150
    assert any(t.dtype == torch.bool for t in saved) != is_checkpointed
    assert fallbacks() == set()


def test_deterministic_mode_orders_duplicate_writes(device):
    def function(x, at, values):
        return x.index_put((at,), values)

    at, values = ints(device, 0, 3, 600), torch.arange(600.0, device=device)
    torch.use_deterministic_algorithms(True)
    try:
        got = compiled(function)(torch.zeros(3, device=device), at, values)
    finally:
        torch.use_deterministic_algorithms(False)
    assert got.tolist() == [values[at == i].max() for i in range(3)]


def test_threads_share_a_graph(device):
    function = compiled(lambda x: (x * 2).cumprod(0).sum(1))
    inputs = [eighths(device, 5, 300) for _ in range(16)]
    want = [function(x) for x in inputs]
    with ThreadPoolExecutor(4) as pool:
        torch.testing.assert_close(list(pool.map(function, inputs)), want)


def test_threads_compile_and_call_on_their_own_streams(gpu):
    @fuser.jit
    def function(x):
        columns = fuser.ops.sum(x * 2, 0)
        return fuser.ops.sum(x + columns, 1)

    def work(thread):
        with torch.cuda.stream(torch.cuda.Stream()):
            inputs = [ints(gpu, 0, 4, 8 << i % 5, 5 << thread) for i in range(50)]
            results = []
            for x in inputs:
                # A launch on any other stream would now come before its input.
                torch.cuda._sleep(2_000_000)
                results.append(function(x + 1))
            for x, got in zip(inputs, results, strict=True):
                assert torch.equal(got, (x + 1 + (2 * x + 2).sum(0)).sum(1))

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(work, range(8)))


def test_results_are_ordinary_tensors(device):
    with torch.inference_mode():
        assert compiled(torch.exp)(normal(device, 4)).is_inference()
    result = compiled(torch.exp)(normal(device, 4))
    assert result._base is None
    assert result.resize_(100).shape == (100,)


def test_calls_leave_no_memory_behind(gpu):
    layer = torch.nn.TransformerEncoderLayer(64, 4, 128, batch_first=True).to(gpu)
    function, x = compiled(layer), normal(gpu, 2, 16, 64)
    held = []
    for _ in range(4):
        function(x).sum().backward()
        function(x)
        held.append(torch.cuda.memory_allocated())
    assert len(set(held[1:])) == 1


def test_work_goes_to_the_current_stream(gpu):
    function = compiled(lambda x: (x @ x).relu() + 1)
    x = torch.zeros(64, 64, device=gpu)
    function(x)
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(200_000_000)
        assert function(x.fill_(1)).unique().tolist() == [65]


def test_a_cuda_graph_replays_new_inputs_and_draws_new_seeds(gpu):
    def function(x, w):
        y = F.layer_norm(x @ w, w.shape[1:]).sort()[0]
        return y, F.dropout(y, 0.5)

    x, w, graph = normal(gpu, 8, 64), normal(gpu, 64, 64), torch.cuda.CUDAGraph()
    compiled_function = compiled(function)
    compiled_function(x, w)
    with torch.cuda.graph(graph):
        y, dropped = compiled_function(x, w)
    masks = []
    for _ in range(2):
        x.normal_()
        graph.replay()
        torch.testing.assert_close(y, function(x, w)[0])
        masks.append(dropped == 0)
    assert not torch.equal(*masks)


def test_products_follow_the_tf32_setting(gpu):
    x, function = normal(gpu, 256, 256), compiled(lambda x: x @ x)
    exact, errors = x.double() @ x.double(), []
    for precision in ("high", "highest"):
        torch.set_float32_matmul_precision(precision)
        errors.append((function(x) - exact).norm() / exact.norm())
    assert errors[0] > 1e-5 > 10 * errors[1]


@pytest.mark.parametrize("part", [0, ...])
@pytest.mark.parametrize("needs_gradient", [False, True])
def test_views_of_an_updated_slice(device, part, needs_gradient):
    def function(x):
        x[part].mul_(2)
        return x[:, 1:2].expand_as(x), x[1:], x.split(2)[1]

    def apply(function, size):
        whole = torch.arange(4.0 * size * size, device=device).view(2 * size, -1)
        whole = whole.requires_grad_(needs_gradient).clone()
        return whole, function(whole[1 : size + 1, ::2])

    fused = compiled(function, dynamic=True)
    for size in (4, 6):
        torch.testing.assert_close(apply(fused, size), apply(function, size))


def test_the_backward_pass_recomputes_activations_and_wide_logits(device):
    def loss_of(gate, up, weight, labels):
        logits = (F.silu(gate) * up) @ weight
        return F.cross_entropy(logits.float(), labels)

    shapes = (32, 48), (32, 48), (48, 80)
    leaves = [normal(device, *x).bfloat16().requires_grad_() for x in shapes]
    labels = torch.arange(32, device=device)
    loss = compiled(loss_of)(*leaves, labels)
    saved = [(x.shape, x.dtype) for x in loss.grad_fn.saved_tensors if x.numel() > 32]
    assert sorted(saved) == [
        (x, torch.bfloat16) for x in [(32, 48), (32, 48), (32, 80), (80, 48)]
    ]
    want = torch.autograd.grad(loss_of(*leaves, labels), leaves)
    torch.testing.assert_close(torch.autograd.grad(loss, leaves), want)


def test_division_by_a_number_has_the_bits_of_eager(device):
    x = normal(device, 4096)
    assert torch.equal(compiled(lambda x: x / 127)(x), x / 127)
