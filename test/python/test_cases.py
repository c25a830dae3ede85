"""The stress cases, which must agree with eager and never fall back."""

import pytest
import torch

import cases
import fuser
from run_cases import compare, run

CASES = [name for name in vars(cases) if name.startswith("case_")]


@pytest.mark.parametrize("name", CASES)
def test_case(name, device, dynamic):
    def compiled(function):
        return torch.compile(function, backend="fuser", fullgraph=True, dynamic=dynamic)

    case = getattr(cases, name)
    compare(run(case, device, compiled), run(case, device, lambda function: function))
    assert fuser.stats().fallbacks == {}
    assert fuser.stats().launches > 0
