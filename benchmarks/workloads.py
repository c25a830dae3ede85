"""Memory-bound workloads from transformer and vision training, as plain PyTorch.

WORKLOADS maps a name to (function, maker of its CUDA arguments).
"""

from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor


def t(*shape: int, dtype: torch.dtype = torch.bfloat16) -> Tensor:
    return torch.randn(shape, device="cuda").to(dtype)


def f32(*shape: int) -> Tensor:
    return t(*shape, dtype=torch.float32)


def nhwc(*shape: int) -> Tensor:
    return t(*shape).contiguous(memory_format=torch.channels_last)


def ids(limit: int, *shape: int) -> Tensor:
    return torch.randint(limit, shape, device="cuda")


def bias_gelu(x: Tensor, b: Tensor) -> Tensor:
    return F.gelu(x + b, approximate="tanh")


def swiglu(x: Tensor) -> Tensor:
    gate, up = x.chunk(2, -1)
    return F.silu(gate) * up


def swiglu_bwd(g: Tensor, x: Tensor) -> Tensor:
    gate, up = x.float().chunk(2, -1)
    s = gate.sigmoid()
    return torch.cat([g * up * s * (1 + gate * (1 - s)), g * gate * s], -1).to(x.dtype)


def rope(q: Tensor, cos: Tensor, sin: Tensor) -> Tensor:
    q = q.transpose(1, 2)
    low, high = q.chunk(2, -1)
    return q * cos + torch.cat([-high, low], -1) * sin


def transpose_add(a: Tensor, b: Tensor) -> Tensor:
    return a + b.t()


def rms_norm(x: Tensor, w: Tensor) -> Tensor:
    h = x.float()
    return (h * torch.rsqrt(h.square().mean(-1, keepdim=True) + 1e-6) * w).to(x.dtype)


def add_rms_norm_fp8(x: Tensor, residual: Tensor, w: Tensor) -> tuple[Tensor, ...]:
    total = x + residual
    y = rms_norm(total, w).float()
    scale = y.abs().amax(-1, keepdim=True).clamp(min=1e-6) / 448
    return (y / scale).to(torch.float8_e4m3fn), scale, total


def rms_norm_bwd(g: Tensor, x: Tensor, w: Tensor, rstd: Tensor) -> tuple[Tensor, ...]:
    unit, gw = x.float() * rstd, g.float() * w
    dx = (gw - unit * (gw * unit).mean(-1, keepdim=True)) * rstd
    return dx.to(x.dtype), (g * unit).sum(0).to(w.dtype)


def layer_norm(x: Tensor, w: Tensor, b: Tensor) -> Tensor:
    return F.layer_norm(x, x.shape[-1:], w, b)


def layer_norm_bwd(
    g: Tensor, x: Tensor, mean: Tensor, rstd: Tensor, w: Tensor, b: Tensor
) -> Any:
    return torch.ops.aten.native_layer_norm_backward(
        g, x, x.shape[-1:], mean, rstd, w, b, [True] * 3
    )


def softmax(x: Tensor) -> Tensor:
    return x.softmax(-1)


def masked_softmax(x: Tensor, mask: Tensor) -> Tensor:
    return (x * 0.125).masked_fill(mask, -1e4).softmax(-1)


def softmax_bwd(g: Tensor, y: Tensor) -> Any:
    return torch.ops.aten._softmax_backward_data(g, y, -1, y.dtype)


def cross_entropy_with_grad(logits: Tensor, target: Tensor) -> tuple[Tensor, ...]:
    logp = logits.float().log_softmax(-1)
    hit = torch.arange(logits.shape[-1], device=logits.device) == target[:, None]
    return -logp.gather(-1, target[:, None]), (logp.exp() - hit.float()).to(
        logits.dtype
    )


def gelu_bwd_bias_grad(g: Tensor, x: Tensor) -> tuple[Tensor, ...]:
    dx = torch.ops.aten.gelu_backward(g, x, approximate="tanh")
    return dx, dx.sum(0)


def column_sum(x: Tensor) -> Tensor:
    return x.sum(0)


def batch_norm_relu(x: Tensor, w: Tensor, b: Tensor) -> Tensor:
    return F.batch_norm(x, None, None, w, b, training=True).relu()


def group_norm_silu(x: Tensor, w: Tensor, b: Tensor) -> Tensor:
    return F.silu(F.group_norm(x, 32, w, b))


def embed_layer_norm(
    tokens: Tensor, table: Tensor, position: Tensor, w: Tensor, b: Tensor
) -> Tensor:
    return layer_norm(F.embedding(tokens, table) + position, w, b)


def adamw(p: Tensor, g: Tensor, m: Tensor, v: Tensor) -> tuple[Tensor, ...]:
    m, v = m.lerp(g, 0.1), v * 0.999 + g * g * 0.001
    return p * 0.9999 - 1e-3 * m / (v.sqrt() + 1e-8), m, v


def norm_bwd_args(rows: int, n: int) -> tuple[Tensor, ...]:
    return t(rows, n), t(rows, n), f32(rows, 1), f32(rows, 1).abs(), t(n), t(n)


WORKLOADS: dict[str, tuple[Callable[..., Any], Callable[[], tuple[Tensor, ...]]]] = {
    "bias_gelu 16384x8192": (bias_gelu, lambda: (t(16384, 8192), t(8192))),
    "swiglu 8192x28672": (swiglu, lambda: (t(8192, 28672),)),
    "swiglu_bwd 8192x28672": (swiglu_bwd, lambda: (t(8192, 14336), t(8192, 28672))),
    "rope 8x4096x32x128": (
        rope,
        lambda: (t(8, 4096, 32, 128), t(4096, 128), t(4096, 128)),
    ),
    "transpose_add 8192x8192": (transpose_add, lambda: (t(8192, 8192), t(8192, 8192))),
    "adamw f32 32M": (
        adamw,
        lambda: (f32(1 << 25), f32(1 << 25), f32(1 << 25), f32(1 << 25).abs()),
    ),
    "rms_norm 1048576x128": (rms_norm, lambda: (t(1 << 20, 128), t(128))),
    "rms_norm 32768x4096": (rms_norm, lambda: (t(32768, 4096), t(4096))),
    "rms_norm 4096x65536": (rms_norm, lambda: (t(4096, 65536), t(65536))),
    "rms_norm 16x4096": (rms_norm, lambda: (t(16, 4096), t(4096))),
    "add_rms_norm_fp8 16384x7168": (
        add_rms_norm_fp8,
        lambda: (t(16384, 7168), t(16384, 7168), t(7168)),
    ),
    "rms_norm_bwd 32768x4096": (
        rms_norm_bwd,
        lambda: (t(32768, 4096), t(32768, 4096), t(4096), f32(32768, 1).abs()),
    ),
    "layer_norm 65536x768": (layer_norm, lambda: (t(65536, 768), t(768), t(768))),
    "layer_norm 8192x12288": (layer_norm, lambda: (t(8192, 12288), t(12288), t(12288))),
    "layer_norm_bwd 65536x768": (layer_norm_bwd, lambda: norm_bwd_args(65536, 768)),
    "layer_norm_bwd 8192x12288": (layer_norm_bwd, lambda: norm_bwd_args(8192, 12288)),
    "softmax 32768x4096": (softmax, lambda: (t(32768, 4096),)),
    "softmax 2048x131072": (softmax, lambda: (t(2048, 131072),)),
    "softmax 4x151936": (softmax, lambda: (t(4, 151936),)),
    "masked_softmax 32x12x577x577": (
        masked_softmax,
        lambda: (t(32, 12, 577, 577), t(32, 1, 1, 577) > 1),
    ),
    "softmax_bwd 4096x32768": (
        softmax_bwd,
        lambda: (t(4096, 32768), t(4096, 32768).softmax(-1)),
    ),
    "cross_entropy 8192x50257": (
        cross_entropy_with_grad,
        lambda: (t(8192, 50257), ids(50257, 8192)),
    ),
    "cross_entropy 4096x128256": (
        cross_entropy_with_grad,
        lambda: (t(4096, 128256), ids(128256, 4096)),
    ),
    "gelu_bwd_bias_grad 32768x3072": (
        gelu_bwd_bias_grad,
        lambda: (t(32768, 3072), t(32768, 3072)),
    ),
    "column_sum 131072x1024": (column_sum, lambda: (t(131072, 1024),)),
    "batch_norm_relu nhwc 128x256x56x56": (
        batch_norm_relu,
        lambda: (nhwc(128, 256, 56, 56), f32(256), f32(256)),
    ),
    "group_norm_silu nhwc 32x640x64x64": (
        group_norm_silu,
        lambda: (nhwc(32, 640, 64, 64), t(640), t(640)),
    ),
    "embed_layer_norm 128x512x1024": (
        embed_layer_norm,
        lambda: (ids(30522, 128, 512), t(30522, 1024), t(512, 1024), t(1024), t(1024)),
    ),
}
