"""Two processes over gloo, which must get the gradients of one eager process."""

import copy
import os

import torch
import torch.distributed as dist
from torch import nn
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.fsdp import fully_shard
from torch.distributed.tensor import DTensor
from torch.distributed.tensor.parallel import (
    ColwiseParallel,
    RowwiseParallel,
    parallelize_module,
)

import fuser
from support import compiled, fallbacks

RANKS, WIDTH = 2, 256


class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.norm = nn.LayerNorm(WIDTH)
        self.up, self.down = nn.Linear(WIDTH, 1024), nn.Linear(1024, WIDTH)

    def forward(self, x):
        return x + self.down(nn.functional.gelu(self.up(self.norm(x))))


def data_parallel(model, mesh, **how):
    # Buckets this small make Dynamo cut the graph between the blocks.
    wrapped = nn.parallel.DistributedDataParallel(model, bucket_cap_mb=1)
    return compiled(wrapped, fullgraph=False, **how)


def fully_sharded(model, mesh, **how):
    for module in (*model, model):
        fully_shard(module, mesh=mesh)
    return compiled(model, fullgraph=False, **how)


def tensor_parallel(model, mesh, **how):
    for block in model:
        parallelize_module(
            block, mesh, {"up": ColwiseParallel(), "down": RowwiseParallel()}
        )
    return compiled(model, **how)


def check(parallelize, mesh, budget):
    torch.compiler.reset()
    torch.manual_seed(0)
    fuser.reset_stats()
    whole = nn.Sequential(Block(), Block()).to(mesh.device_type)
    model = copy.deepcopy(whole)
    function = parallelize(model, mesh, options={"memory_budget": budget})
    for rows in (4, 6):
        x = torch.randn(RANKS, rows, WIDTH).to(mesh.device_type)
        mine = x if parallelize is tensor_parallel else x[dist.get_rank()]
        function(mine).square().mean().mul(WIDTH).backward()
        whole(x).square().mean().mul(WIDTH).backward()
        for got, want in zip(model.parameters(), whole.parameters(), strict=True):
            gradient = got.grad.full_tensor() if isinstance(got, DTensor) else got.grad
            torch.testing.assert_close(gradient, want.grad)
    assert fuser.stats().matmuls >= 20
    assert not budget or fuser.stats().peak_bytes <= budget
    collectives = {"all_reduce", "wait_tensor"}
    assert fallbacks() == (collectives if parallelize is tensor_parallel else set())


def work(rank, store, device):
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    torch.set_num_threads(1)
    if device == "cuda":
        torch.cuda.set_device(rank % torch.cuda.device_count())
    dist.init_process_group("gloo", f"file://{store}", world_size=RANKS, rank=rank)
    mesh = init_device_mesh(device, (RANKS,))
    # The gradients take 4.02 MiB.
    for budget in (None, 4_400_000):
        check(data_parallel, mesh, budget)
        # Gloo's functional collectives crash on CUDA tensors, in eager PyTorch too.
        if device == "cpu":
            check(fully_sharded, mesh, budget)
            check(tensor_parallel, mesh, budget)
    dist.destroy_process_group()


def test_gradients(device, tmp_path):
    torch.multiprocessing.spawn(work, (tmp_path / "store", device), RANKS)
