"""What Fuser lacks runs in PyTorch, from inside the program."""

import weakref

import pytest
import torch
import torch.nn.functional as F
from torch.fx.experimental.proxy_tensor import make_fx

import fuser
from cases import eighths, ints
from fuser._torch.backend import compile_aten
from support import check_case, compiled, fallbacks

KEPT = {}


@torch.library.custom_op("fuser_test::strides", mutates_args=())
def strides_of(x: torch.Tensor) -> torch.Tensor:
    return torch.tensor(x.stride(), device=x.device)


@strides_of.register_fake
def _(x):
    return x.new_empty(x.dim(), dtype=torch.int64)


@torch.library.custom_op("fuser_test::kept", mutates_args=())
def kept(x: torch.Tensor, as_view: bool) -> torch.Tensor:
    return KEPT["buffer"][:] if as_view else KEPT["buffer"]


@torch.library.custom_op("fuser_test::fails", mutates_args=())
def fails(x: torch.Tensor) -> torch.Tensor:
    raise KeyError("from the op")


@torch.library.custom_op("fuser_test::count_alive", mutates_args=())
def count_alive(x: torch.Tensor) -> torch.Tensor:
    return torch.full_like(x, KEPT["reference"]() is not None)


for op in (kept, fails, count_alive):
    op.register_fake(lambda x, *args: torch.empty_like(x))


@torch.library.custom_op("fuser_test::double_", mutates_args=["x"])
def double_(x: torch.Tensor) -> None:
    x.mul_(2)


def test_a_call_back_sits_inside_one_program(device, dynamic):
    def function(x):
        values, order = (x * 2).sort(dim=-1, stable=True)
        return values + 1, order

    def calls():
        return [(eighths(device, *shape),) for shape in [(4, 9), (5, 7)]]

    check_case(function, calls, device, {"sort"}, dynamic=dynamic)
    assert fuser.stats().fallbacks == {"aten.sort.stable": 2}
    assert fuser.stats().programs_compiled == (1 if dynamic else 2)


def test_an_op_gets_the_strides_that_it_has_in_eager(device, dynamic):
    def function(x, y):
        mixed = y.amax(0) + x
        ones = torch.ones(4, 16, device=x.device)[:, :13].expand(2, 4, 13)
        views = mixed, mixed[:, 1], mixed.transpose(0, 2)[1:], ones, x[..., ::2]
        return [strides_of(view) for view in views]

    def calls():
        x = eighths(device, 6, 5, 4).permute(2, 0, 1)
        return [(x, eighths(device, 3, 4, 6, 5))]

    check_case(function, calls, device, {"strides"}, dynamic=dynamic)


@pytest.mark.parametrize("as_view", [False, True])
def test_a_buffer_that_an_op_keeps_is_left_alone(as_view, device):
    KEPT["buffer"] = torch.ones(64, device=device)
    result = compiled(lambda x: kept(x, as_view) + x)(torch.ones(64, device=device))
    assert result.tolist() == [2] * 64
    assert KEPT["buffer"].tolist() == [1] * 64


def test_a_mutating_op(device, dynamic):
    def function(x):
        before, local = x + 1, x.exp2()
        double_(x)
        double_(local)
        return before, local + x

    def calls():
        return [(ints(device, 0, 4, 5, 6, dtype=torch.float32),)]

    check_case(function, calls, device, {"auto_functionalized_v2"}, dynamic=dynamic)


def test_an_exception_passes_through_and_leaves_the_graph_usable(device):
    function = compiled(lambda x: fails(x + 1) * 2)
    for _ in range(2):
        with pytest.raises(KeyError, match="from the op"):
            function(torch.ones(3, device=device))


def test_an_input_is_freed_after_its_last_use(device):
    inputs = [torch.ones(8, device=device)]
    module = make_fx(lambda x: count_alive(x + 1), tracing_mode="fake")(*inputs)
    graph = compile_aten(module, inputs)
    KEPT["reference"] = weakref.ref(inputs[0])
    assert graph(inputs)[0].tolist() == [0] * 8
    assert inputs == []


def test_complex_views_of_a_temporary_stay_valid(device, dynamic):
    def function(x):
        y = x + 1
        z = torch.view_as_complex(y)
        # The last read of y could otherwise write over it.
        shifted = (y * 3).sort(0)[0]
        return torch.view_as_real(z * z) + shifted, z, z.conj().imag

    def calls():
        return [(eighths(device, 6, 2),)]

    expected = {"view_as_complex", "view_as_real", "mul", "sort", "_conj", "_neg_view"}
    got = compiled(function, dynamic=dynamic)(*(args := calls()[0]))
    torch.testing.assert_close(got, function(*args))
    assert {"view_as_complex", "mul"} <= fallbacks() <= expected | {"select"}


def test_types_that_fuser_lacks(device, dynamic):
    def function(x, small):
        before = small.to(torch.float32)
        small.copy_(before + 1)
        return x.view(torch.int32) + 1, x + before

    def calls():
        return [(eighths(device, 7), ints(device, 0, 9, 7, dtype=torch.uint16))]

    check_case(
        function, calls, device, {"view", "_to_copy", "copy_", "copy"}, dynamic=dynamic
    )


def test_views_that_fuser_cannot_express_still_alias(device, dynamic):
    def function(x):
        y = x * 2
        return y, y.diagonal(), y.unfold(1, 2, 1)[1], y.diagonal(1).sum()

    def calls():
        return [(eighths(device, 5, 5),)]

    check_case(
        function, calls, device, {"diagonal", "unfold", "select"}, dynamic=dynamic
    )


@torch._dynamo.config.patch(
    capture_dynamic_output_shape_ops=True, capture_scalar_outputs=True
)
def test_sizes_and_numbers_that_depend_on_data(device, dynamic):
    def function(x, n):
        picked = x[x > 0]
        count = n.item()
        torch._check(count >= 0)
        made = torch.arange(count, device=x.device) * x.max().item()
        return picked * picked.shape[0], made + count, picked.sum()

    compiled_function = compiled(function, dynamic=dynamic)
    for x, n in [(eighths(device, 20), 3), (-eighths(device, 20).abs(), 0)]:
        n = torch.tensor(n, device=device)
        torch.testing.assert_close(compiled_function(x, n), function(x, n))
    assert "mul" not in fallbacks()


def test_sizes_that_are_no_polynomial(device):
    def function(x):
        y = F.interpolate(x, scale_factor=1.7) + 1
        return y * (x.shape[-1] ** 0.5), x.new_ones(2 ** x.shape[0]) + 1

    compiled_function = compiled(function, dynamic=True)
    for shape in [(3, 2, 9), (4, 2, 14)]:
        x = eighths(device, *shape)
        torch.testing.assert_close(compiled_function(x), function(x))


def test_control_flow(device, dynamic):
    def function(x):
        return torch.cond(x.sum() > 0, torch.neg, torch.abs, (x * 2,)) + 1

    def calls():
        x = eighths(device, 4, 5).abs()
        return [(x,), (-x,)]

    check_case(function, calls, device, {"cond"}, dynamic=dynamic)


def test_a_graph_that_is_not_functional_runs_in_order(device):
    def function(x):
        before = x + 1
        x[1:].mul_(before[:-1])
        return [before, x + torch.rand_like(x).floor()]

    x = eighths(device, 5)
    graph = compile_aten(make_fx(function, tracing_mode="fake")(x), [x])
    want = function(expected := x.clone())
    torch.testing.assert_close((graph([x]), x), (want, expected))
    assert fallbacks() == {"add", "floor", "mul_", "slice"}


def test_tensors_on_the_meta_device():
    result = compiled(lambda x: (x + 1).sum(0))(torch.empty(3, 4, device="meta"))
    assert (result.device.type, result.shape) == ("meta", (4,))


def test_host_tensors_beside_the_gpus(gpu, dynamic):
    def function(x, table, step):
        old = step * 2
        step.add_(1)
        return x * step + table.to(x.device), (x + 1).cpu() * table, old

    def calls():
        step, table = torch.tensor(3.0), eighths("cpu", 6)
        return [(eighths(gpu, 4, 6), table, step)] * 2

    check_case(
        function, calls, gpu, {"_to_copy", "mul", "add", "copy_"}, dynamic=dynamic
    )
