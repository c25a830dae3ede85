"""Runs PyTorch's OpInfo database through the backend, and compares with eager.

An op counts as compiled if none of its samples fell back, in any type. The exit
status is 1 if any result is wrong, if Fuser fails on anything, or if so many ops
differ without Fuser too that this script must be at fault.
"""

import argparse
import copy
import logging
import math
import multiprocessing
import sys
import warnings
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field

import torch
from torch._functorch.aot_autograd import aot_function
from torch.testing._internal.common_methods_invocations import op_db
from torch.utils._pytree import tree_flatten, tree_leaves, tree_unflatten

import fuser
from fuser._torch.backend import make_aot_options
from fuser._torch.lowerings.random import seeded

OPS = {op.full_name: op for op in op_db}
# (rtol, atol), as in torch.testing.
TOLERANCES = {torch.float32: (1.3e-6, 1e-5), torch.bfloat16: (1.6e-2, 1e-5)}
DIVISIONS = {"__rmod__", "div", "floor_divide", "fmod", "remainder"}
EXCUSED, MOST_EXCUSED = "differs from eager under aot_eager too", 0.03


@dataclass
class Report:
    name: str
    samples: int = 0
    fallbacks: set = field(default_factory=set)
    faults: list = field(default_factory=list)
    faults_without_fuser: list = field(default_factory=list)

    @property
    def outcome(self):
        if self.faults:
            return "wrong"
        if self.faults_without_fuser:
            return EXCUSED
        if not self.samples:
            return "no sample runs in eager"
        return "falls back" if self.fallbacks else "compiled"


class Call:
    """A sample as a function of its tensors, with gradients if it has any."""

    def __init__(self, op, sample):
        self.op = op
        self.leaves, self.spec = tree_flatten(
            (sample.input, sample.args, sample.kwargs)
        )
        self.select = sample.output_process_fn_grad

    @property
    def tensors(self):
        return [x for x in self.leaves if torch.is_tensor(x)]

    def divides_integers_by_zero(self):
        """Eager raises an error for that on the CPU, and returns anything on a GPU."""
        if (
            self.op.name not in DIVISIONS
            or self.op.variant_test_name == "no_rounding_mode"
        ):
            return False
        operands = [torch.as_tensor(x) for x in self.leaves[:2]]
        divisor = operands[0 if self.op.name == "__rmod__" else 1]
        return not (any(x.is_floating_point() for x in operands) or divisor.all())

    def function(self, *tensors):
        given = iter(tensors)
        leaves = [next(given) if torch.is_tensor(x) else x for x in self.leaves]
        first, args, kwargs = tree_unflatten(leaves, self.spec)
        result = self.op(first, *args, **kwargs)
        return tree_leaves(self.select(result) if torch.is_grad_enabled() else result)

    def run(self, function):
        tensors = [self.duplicate(x) for x in self.tensors]
        # Random ops set this seed themselves, which tracing does not record.
        torch.manual_seed(42)
        results = list(function(*tensors))
        roots = [x for x in results if torch.is_tensor(x) and x.requires_grad]
        sources = [x for x in tensors if x.requires_grad]
        if roots and sources and torch.is_grad_enabled():
            seeds = [torch.arange(x.numel()).cos().view(x.shape).to(x) for x in roots]
            results += torch.autograd.grad(
                roots, sources, seeds, materialize_grads=True
            )
        return results + tensors

    @staticmethod
    def duplicate(x):
        """A copy with the same strides and offset, which the op may update."""
        if x.layout != torch.strided:
            return x.detach().clone().requires_grad_(x.requires_grad)
        memory = x.untyped_storage().clone()
        clone = x.new_empty(0).set_(memory, x.storage_offset(), x.shape, x.stride())
        return clone.requires_grad_(x.requires_grad)

    def exact(self):
        """The results with float64 for each float tensor and each float type."""

        def widen(x):
            if isinstance(x, torch.dtype):
                return torch.float64 if x.is_floating_point else x
            return x.double() if torch.is_tensor(x) and x.is_floating_point() else x

        wide = copy.copy(self)
        wide.leaves = [widen(x) for x in self.leaves]
        return wide.run(wide.function)


def is_as_accurate(got, eager, exact):
    """Whether `got` errs, on the whole, by little more than eager or one rounding."""
    finite = exact.isfinite() & eager.isfinite()
    usual = (got == eager) | (got.isnan() & eager.isnan())
    usual |= (got == exact) | (got.isnan() & exact.isnan())
    error, eagers, size = (
        x[finite].norm() for x in (got - exact, eager - exact, exact)
    )
    bound = 3 * eagers + torch.finfo(got.dtype).eps * size
    return bool(usual[~finite].all() and error <= bound)


def compare(call, got, want, has_values):
    assert len(got) == len(want), f"{len(got)} results for {len(want)}"
    for i, (x, y) in enumerate(zip(got, want, strict=True)):
        if not has_values and torch.is_tensor(y):
            assert (x.dtype, x.shape) == (y.dtype, y.shape), "another type or shape"
            continue
        if not isinstance(y, torch.Tensor | float):
            assert x == y, f"got {x}, want {y}"
            continue
        rtol, atol = TOLERANCES.get(getattr(y, "dtype", None), (None, None))
        try:
            torch.testing.assert_close(x, y, rtol=rtol, atol=atol, equal_nan=True)
        except AssertionError:
            is_real = torch.is_tensor(y) and y.is_floating_point()
            is_alike = is_real and (x.dtype, x.shape) == (y.dtype, y.shape)
            if not (is_alike and is_as_accurate(x, y, call.exact()[i].double())):
                raise


def check(call, report, dynamic):
    if call.divides_integers_by_zero():
        return
    try:
        want = call.run(call.function)
    except Exception:
        return
    report.samples += 1
    graphs = []

    def recorded(name):
        def compiler(module, inputs):
            graphs.append(module)
            return make_aot_options()[name](module, inputs)

        return compiler

    def attempt(function):
        got = call.run(function)
        is_random = any(x.target is seeded for g in graphs for x in g.graph.nodes)
        is_undefined = "empty" in call.op.name or "resize" in call.op.name
        compare(call, got, want, has_values=not (is_random or is_undefined))

    def through_dynamo(backend):
        torch.compiler.reset()
        attempt(torch.compile(call.function, backend=backend, dynamic=dynamic))

    fuser.reset_stats()
    try:
        compilers = {x: recorded(x) for x in ("fw_compiler", "bw_compiler")}
        options = make_aot_options() | compilers | {"dynamic": dynamic}
        try:
            attempt(aot_function(call.function, **options))
        except Exception:
            if graphs:
                raise
            # Dynamo leaves to eager what cannot be traced.
            report.fallbacks.add("a graph break")
            through_dynamo("fuser")
    except Exception as error:
        text = " ".join(f"{type(error).__name__}: {error}".split())
        types = " ".join(f"{x.dtype}{list(x.shape)}" for x in call.tensors)
        faults = report.faults
        try:
            through_dynamo("aot_eager")
        except Exception as other:
            # Another kind of error is no excuse, and nothing is for Fuser's own.
            if type(other) is type(error) and not isinstance(error, fuser.Error):
                faults = report.faults_without_fuser
        faults.append(f"{types}: {text[:300]}")
    report.fallbacks |= fuser.stats().fallbacks.keys()


def run_op(name, options):
    warnings.simplefilter("ignore")
    torch._logging.set_logs(dynamo=logging.ERROR)
    torch.set_num_threads(1)
    op, report = OPS[name], Report(name)
    for dtype in (getattr(torch, x) for x in options.dtypes.split(",")):
        supported = (
            op.supported_backward_dtypes if options.grad else op.supported_dtypes
        )
        if dtype not in supported(options.device):
            continue
        samples = list(op.sample_inputs(options.device, dtype, options.grad))
        count = min(options.samples or len(samples), len(samples))
        for i in range(count):
            sample = samples[-1 - i * len(samples) // count]
            with torch.set_grad_enabled(options.grad):
                check(Call(op, sample), report, options.dynamic)
    return report


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="the ops to run; by default all")
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--dtypes", default="float32,bfloat16,int64")
    parser.add_argument("--samples", type=int, help="the most for each op and type")
    parser.add_argument("--every", type=int, default=1, help="run every nth op")
    parser.add_argument("--grad", action="store_true", help="check gradients too")
    parser.add_argument("--dynamic", action="store_true", help="use symbolic sizes")
    parser.add_argument("--jobs", type=int, default=1)
    options = parser.parse_args()

    names = (options.names or list(OPS))[:: options.every]
    outcomes = Counter()
    with ProcessPoolExecutor(
        options.jobs, multiprocessing.get_context("spawn")
    ) as pool:
        for report in pool.map(run_op, names, [options] * len(names)):
            outcomes[report.outcome] += 1
            detail = (report.faults + report.faults_without_fuser)[:1] or sorted(
                report.fallbacks
            )
            print(f"{report.name}: {report.outcome}", *detail, sep="; ", flush=True)
    print(", ".join(f"{count} {outcome}" for outcome, count in outcomes.most_common()))
    is_suspect = outcomes[EXCUSED] > math.ceil(MOST_EXCUSED * len(names))
    return 1 if outcomes["wrong"] or is_suspect or not outcomes["compiled"] else 0


if __name__ == "__main__":
    sys.exit(main())
