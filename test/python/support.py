"""What the tests of the backend share."""

import copy
import re

import torch
from torch.utils._pytree import tree_leaves

import fuser
from run_cases import compare, run


def compiled(function, **options):
    return torch.compile(function, backend="fuser", **{"fullgraph": True} | options)


def find_minimum(call):
    """The smallest budget that `call` accepts, as the errors of smaller ones name it."""
    budget = 0
    while True:
        try:
            call(budget)
        except torch.OutOfMemoryError as error:
            least = int(re.search(r"minimum of (\d+) bytes", str(error))[1])
            assert least > budget
            budget = least
        else:
            return budget


def fallbacks():
    """The ops that PyTorch has run, without their namespaces and overloads."""
    return {
        name.split(".")[min(1, name.count("."))] for name in fuser.stats().fallbacks
    }


def check_case(function, make_calls, device, falls_back=(), **options):
    """Compares values, strides, aliasing and updates of the inputs with eager's."""

    def case(device):
        return function, make_calls()

    got = run(case, device, lambda function: compiled(function, **options))
    compare(got, run(case, device, lambda function: function))
    assert fallbacks() == set(falls_back)


def distance(got, want):
    return (got.double() - want.double()).norm().item()


@torch.no_grad()
def assert_as_accurate(got, eager, exact):
    """Each tensor may err by three times what eager's does, and by its rounding.

    A tensor that should cancel to zero has only noise, so all share a small part
    of the largest one's allowance.
    """
    exact = tree_leaves(exact)
    largest = max(x.double().norm().item() for x in exact)
    for x, y, z in zip(tree_leaves(got), tree_leaves(eager), exact, strict=True):
        assert (x.dtype, x.shape) == (y.dtype, y.shape)
        size = z.double().norm().item() + largest / 100
        assert (
            distance(x, z) <= 3 * distance(y, z) + 4 * torch.finfo(x.dtype).eps * size
        )


def in_float64(value):
    if isinstance(value, torch.nn.Module):
        return copy.deepcopy(value).double()
    is_real = torch.is_tensor(value) and value.is_floating_point()
    return value.detach().double() if is_real else value
