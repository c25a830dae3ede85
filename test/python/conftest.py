import os

import pytest
import torch

import fuser

pytest.register_assert_rewrite("support")
os.environ.setdefault("FUSER_VERIFY", "1")
os.environ["FUSER_CACHE_SIZE"] = "0"
torch.set_num_threads(1)
torch.backends.cudnn.allow_tf32 = False

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=needs_gpu)])
def device(request):
    return request.param


@pytest.fixture(params=[pytest.param("cuda", marks=needs_gpu)])
def gpu(request):
    return request.param


@pytest.fixture(params=[False, True], ids=["static", "dynamic"])
def dynamic(request):
    return request.param


@pytest.fixture(autouse=True)
def fresh_state():
    torch.compiler.reset()
    torch.manual_seed(0)
    fuser.reset_stats()
