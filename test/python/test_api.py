"""The Python API, on the arrays of several libraries."""

import gc
import subprocess
import sys
import weakref
from pathlib import Path

import numpy as np
import pytest
import torch

import fuser
from cases import eighths, normal
from fuser import DType, ops

SCALE = """
!t = !fusion.tensor<[n, d], f32>
func.func @scale(%x: !t, %gain: f64) -> !t {
  %g = fusion.splat %gain : f64 to !t
  %y = fusion.mul %x, %g : !t
  return %y : !t
}
"""


@fuser.jit
def rms_norm(x, weight, eps=1e-6):
    wide = x.to(DType.float32)
    scale = ops.rsqrt(ops.mean(wide * wide, -1, keepdim=True) + eps)
    return (wide * scale * weight).to(x.dtype)


@pytest.fixture(params=["numpy", "torch-cpu", "torch-cuda", "cupy", "jax.numpy"])
def to_library(request):
    name, _, device = request.param.partition("-")
    library = pytest.importorskip(name)
    if name != "torch":
        return library.array
    if device == "cuda" and not torch.cuda.is_available():
        pytest.skip("needs a GPU")
    return lambda x: torch.tensor(x, device=device)


def floats(*shape):
    return np.random.default_rng(0).standard_normal(shape, np.float32)


def test_it_works_without_pytorch():
    code = f"""if True:
        import sys
        sys.modules["torch"] = None
        import fuser, numpy
        print(fuser.compile({SCALE!r})(numpy.ones((1, 2), "f"), 3))"""
    assert subprocess.check_output([sys.executable, "-c", code]) == b"[[3. 3.]]\n"


def test_the_module_does_not_link_pytorch():
    assert b"libtorch" not in subprocess.check_output(["ldd", fuser._core.__file__])


def test_results_belong_to_the_library_of_the_arguments(to_library):
    x = to_library(floats(3, 5))
    y = fuser.compile(SCALE)(x, 0.5)
    assert type(y) is type(x)
    assert y.tolist() == (x * 0.5).tolist()


def test_views_as_results(to_library):
    function = fuser.jit(
        lambda x: (x.mT, x[::-1, 1::2], ops.broadcast(x[0], x.shape), x[1, 2], x[:0])
    )
    x = floats(3, 5)
    want = x.T, x[::-1, 1::2], np.broadcast_to(x[0], x.shape), x[1, 2], x[:0]
    assert [y.tolist() for y in function(to_library(x))] == [y.tolist() for y in want]


def test_one_trace_serves_all_shapes():
    for rows, width in [(3, 40), (70, 48), (9, 56)]:
        x, weight = floats(rows, width), floats(width)
        want = x / np.sqrt((x * x).mean(-1, keepdims=True) + 0.5) * weight
        np.testing.assert_allclose(rms_norm(x, weight, eps=0.5), want, 1e-5)
    assert (fuser.stats().programs_compiled, fuser.stats().launches) == (1, 3)
    assert "fusion.rsqrt" in rms_norm.ir
    assert ".entry" in rms_norm.kernels[0].ptx()


def test_types_ranks_and_equal_sizes_get_their_own_traces():
    function = fuser.jit(lambda a, b: a + b)
    for left, right in [((4, 4), (4,)), ((3, 4), (4,)), ((3, 1), (5,)), ((), (2,))]:
        for dtype in ("float32", "int8"):
            a, b = (floats(*shape).astype(dtype) for shape in (left, right))
            np.testing.assert_array_equal(function(a, b), a + b, strict=True)


def test_any_strides_are_valid():
    x = floats(6, 8)
    x.flags.writeable = False
    for view in (x.T, x[::-2, 1:], np.broadcast_to(x[0], (3, 8))):
        np.testing.assert_array_equal(fuser.compile(SCALE)(view, 2), view * 2)


@pytest.mark.parametrize("dtype", list(DType), ids=lambda dtype: dtype.name)
def test_every_type(dtype, device):
    x = torch.tensor([0, 1, 1], device=device).to(getattr(torch, dtype.name))
    same, wide = fuser.jit(lambda x: (ops.copy(x), x.to(DType.float32)))(x)
    assert (same.dtype, same.tolist(), wide.tolist()) == (x.dtype, [0, 1, 1], [0, 1, 1])


def test_scalars_in_and_out():
    function = fuser.jit(
        lambda x, k, on: (ops.item(ops.sum(x) * k), x.shape[0] * 2, ~on)
    )
    assert function(np.arange(4), 2**40, True) == (6 * 2**40, 8, False)


def test_indexing():
    def function(x, i, j):
        return x[i], x[:, i, j], x[i, :, j], x[..., None, -1], x[1:-1, ::-2]

    x, i, j = floats(4, 5, 6), np.array([[0], [-1]]), np.array([2, -3, 0])
    for got, want in zip(fuser.jit(function)(x, i, j), function(x, i, j), strict=True):
        np.testing.assert_array_equal(got, want, strict=True)


def test_chunks_are_checked_on_each_call():
    function = fuser.jit(lambda x: ops.maximum(*ops.chunk(x, 2, -1)))
    assert function(np.array([1, 5, 3, 2])).tolist() == [3, 5]
    with pytest.raises(fuser.InvalidArgumentError):
        function(np.arange(5))


@fuser.jit
def accumulate(total, x):
    total.graph.update(total, total + x)


def test_updates(to_library):
    total, x = to_library(floats(7)), to_library(floats(7))
    if "jax" in type(x).__module__:
        with pytest.raises(fuser.InvalidArgumentError, match="writable"):
            accumulate(total, x)
        return
    assert accumulate(total, x) is None
    assert total.tolist() == (x * 2).tolist()


def test_a_read_only_array_is_not_updated():
    total = np.frombuffer(bytes(8), np.float32)
    with pytest.raises(fuser.InvalidArgumentError, match=r"argument 0.*writable"):
        accumulate(total, floats(2))
    assert total.tolist() == [0, 0]


class Exporter:
    """Has the protocol and nothing else."""

    def __init__(self, export):
        self.__dlpack__ = export

    def __dlpack_device__(self):
        return 1, 0


def test_an_update_follows_the_capsule():
    frozen, plain = np.frombuffer(bytes(8), np.float32), floats(2)
    copying = Exporter(lambda **how: plain.__dlpack__(copy=True, **how))
    for total in Exporter(frozen.__dlpack__), copying:
        with pytest.raises(fuser.InvalidArgumentError, match="writable"):
            accumulate(total, plain)


def test_a_producer_without_versions():
    total = np.ones(2, np.float32)
    accumulate(Exporter(lambda stream: total.__dlpack__()), np.ones_like(total))
    assert total.tolist() == [2, 2]


def test_a_result_is_no_view_of_a_read_only_array():
    frozen = np.frombuffer(bytes(8), np.float32)
    result = fuser.jit(lambda x: x[None])(frozen)
    result += 1
    assert (result.tolist(), frozen.tolist()) == ([[1, 1]], [0, 0])


def test_autograd_notices_an_update(device):
    x, weight = normal(device, 3), normal(device, 3).requires_grad_()
    loss = (x * weight).sum()
    accumulate(x, x)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


def test_backward_through_a_function_is_an_error(device):
    x = eighths(device, 2, 3).requires_grad_()
    y = fuser.compile(SCALE)(x, 2.0)
    assert torch.equal(y, x * 2)
    with pytest.raises(fuser.Error, match="no gradient"):
        (y + x).sum().backward()


def test_lazy_negations(device):
    z = torch.tensor([1 + 2j, 3 + 4j], device=device)
    negated = z.conj().imag
    accumulate(negated, torch.ones(2, device=device))
    assert negated.tolist() == [-1, -3]


def test_lazy_negations_from_registered_functions_and_in_tickets(device):
    @fuser.jit(externals={"negate": torch._neg_view})
    def function(x):
        kind = fuser.Type(x.dtype, x.shape)
        (y,) = x.graph.suspend(x.graph.call("negate", [x], [kind]), [kind])
        return y * 2

    x = torch.ones(2, device=device)
    negated, ticket = function(x)
    assert negated.tolist() == [-1, -1]
    assert ticket.resume(torch._neg_view(x)).tolist() == [-2, -2]


def test_registered_functions(to_library):
    kept = to_library(floats(4))

    @fuser.jit(externals={"pair": lambda x, k: (kept, x * k)})
    def function(x):
        kind = fuser.Type(x.dtype, x.shape)
        a, b = x.graph.call("pair", [x + 1, 2], [kind, kind])
        return a - b

    x = floats(4)
    assert function(to_library(x)).tolist() == (x - (x + 1) * 2).tolist()
    assert kept.tolist() == x.tolist()


def test_tickets(to_library):
    @fuser.jit
    def square(x):
        (gradient,) = x.graph.suspend([x * x], [fuser.Type(x.dtype, x.shape)])
        return gradient * x * 2

    x = floats(5)
    y, ticket = square(to_library(x))
    assert y.tolist() == (x * x).tolist()
    with pytest.raises(fuser.InvalidArgumentError, match="expected sizes"):
        ticket.resume(y[:2])
    assert ticket.resume(y).tolist() == (x * x * x * 2).tolist()
    with pytest.raises(fuser.InvalidArgumentError, match="resumed already"):
        ticket.resume(y)


def test_updates_beside_a_ticket():
    @fuser.jit
    def function(x, y):
        x.graph.update(x, x + 1)
        x.graph.update(y, y + 2)
        (gradient,) = x.graph.suspend([x * 5], [fuser.Type(x.dtype, x.shape)])
        return gradient * 3

    x, y = np.ones(2, np.float32), np.ones(2, np.float32)
    handed, ticket = function(x, y)
    assert ticket.resume(handed).tolist() == [15, 15]
    assert (x.tolist(), y.tolist()) == ([2, 2], [3, 3])


def test_keywords_leave_the_other_defaults_alone():
    @fuser.jit
    def function(x, bias=None, scale=1.0, axis=-1):
        return ops.sum(x * scale if bias is None else x + bias, axis)

    x = np.ones((2, 3), np.float32)
    assert function(x, scale=2.0).tolist() == [6, 6]
    assert function(bias=x * 3, x=x).tolist() == [12, 12]


@pytest.mark.filterwarnings("ignore:The given buffer is not writable")
def test_a_misaligned_tensor_is_written_only_if_it_changes(tmp_path):
    (tmp_path / "data").write_bytes(b"\0" + np.float32([np.nan, 1]).tobytes())
    frozen = torch.frombuffer(
        np.memmap(tmp_path / "data", mode="r"), dtype=torch.float32, offset=1
    )
    assert fuser.jit(lambda x: x * 2)(frozen)[1] == 2

    zeros = torch.frombuffer(bytearray(9), dtype=torch.float32, offset=1)
    fuser.jit(lambda x: x.graph.update(x, -x))(zeros)
    assert zeros.clone().signbit().all()


def test_budgets(device):
    def chain(x):
        layers = [x]
        for _ in range(6):
            layers.append(ops.cut(ops.tanh(layers[-1])))
        for layer in reversed(layers):
            x = ops.cut(x * layer + layers[-1])
        return x

    x = normal(device, 1024)
    want, peak = fuser.jit(chain)(x), fuser.stats().peak_bytes
    fuser.reset_stats()
    assert torch.equal(fuser.jit(chain, memory_budget="16KiB")(x), want)
    assert fuser.stats().peak_bytes <= 16384 < peak
    with pytest.raises(torch.OutOfMemoryError, match="budget"):
        fuser.jit(chain, memory_budget=1e2)(x)
    with pytest.raises(fuser.OutOfMemoryError, match="budget"):
        fuser.jit(chain, memory_budget=100)(floats(1024))


def test_a_view_keeps_its_argument_alive_and_no_longer():
    x = floats(3, 4)
    reference, want = weakref.ref(x), x.T.tolist()
    view = fuser.jit(lambda x: x.mT)(x)
    del x
    assert reference() is not None
    assert view.tolist() == want
    del view
    gc.collect()
    assert reference() is None


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ((floats(3), 1.0), fuser.InvalidArgumentError, "expected rank 2"),
        ((floats(3, 2),), fuser.InvalidArgumentError, "expected 2, got 1"),
        (([1.0], 1.0), fuser.InvalidArgumentError, "__dlpack__, got list"),
        ((floats(3, 2), None), fuser.InvalidArgumentError, "got NoneType"),
        ((floats(3, 2).astype("F"), 1.0), fuser.InvalidArgumentError, "real floats"),
        ((floats(3, 2), 2**70), OverflowError, "too big|too large"),
        ((torch.ones(2, 2, device="meta"), 1.0), Exception, "meta"),
        ((torch.ones(2, 2).to_sparse(), 1.0), Exception, "stor|spars"),
    ],
)
def test_bad_arguments(arguments, error, message):
    with pytest.raises(error, match=message):
        fuser.compile(SCALE)(*arguments)


@pytest.mark.parametrize(
    ("function", "error", "message"),
    [
        (lambda x, y: x + y, fuser.InvalidProgramError, "cannot broadcast"),
        (lambda x, y: ops.sum(x, 3), fuser.InvalidProgramError, "rank 1, got 3"),
        (lambda x, y: x if x.shape[0] == 3 else y, TypeError, "cannot branch on s0"),
        (lambda x, y: x if ops.sum(x) > 0 else y, TypeError, "cannot branch"),
        (lambda x, y: x + floats(3), TypeError, ""),
        (lambda x, y: x[0, 0], IndexError, "too many indices"),
        (lambda x, y: x[True], TypeError, "expected an integer"),
        (lambda x, y: list(x), TypeError, "not iterable"),
        (lambda x, y: x[y.to(DType.int64) + 9], IndexError, r"test_api\.py:\d+"),
    ],
)
def test_bad_functions(function, error, message):
    with pytest.raises(error, match=message or None):
        fuser.jit(function)(floats(3), floats(4))


def test_bad_text_is_refused_at_once():
    with pytest.raises(fuser.InvalidProgramError, match="<text>:5:8"):
        fuser.compile(SCALE.replace("fusion.mul", "fusion.oops"))


def test_text_as_editors_save_it():
    text = (Path(__file__).parents[2] / "examples/rms_norm.mlir").read_text()
    assert (
        fuser.compile("\ufeff" + text.replace("\n", "\r\n")).ir
        == fuser.compile(text).ir
    )
