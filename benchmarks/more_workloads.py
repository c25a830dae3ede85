"""Memory-bound workloads from other kinds of model, for `race.py`."""

from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor
from workloads import f32, ids, rms_norm, t

# Diffusion


def modulate(x: Tensor, branch: Tensor, condition: Tensor) -> tuple[Tensor, ...]:
    gate, shift, scale = condition[:, None].chunk(3, -1)
    x = x + gate * branch
    return x, F.layer_norm(x, x.shape[-1:], eps=1e-6) * (1 + scale) + shift


def time_group_norm(x: Tensor, time: Tensor, w: Tensor, b: Tensor) -> Tensor:
    return F.silu(F.group_norm(x + time[:, :, None, None], 32, w, b))


def unpatchify(x: Tensor) -> Tensor:
    n, height, width, _ = x.shape
    patches = x.view(n, height, width, 2, 2, 16).permute(0, 5, 1, 3, 2, 4)
    return patches.reshape(n, 16, 2 * height, 2 * width)


# Mixture of experts


def route(logits: Tensor) -> tuple[Tensor, ...]:
    shares = logits.float().softmax(-1)
    weight, expert = shares.max(-1)
    return weight, expert, shares.mean(0), logits.float().logsumexp(-1)


def combine_experts(
    places: Tensor, weights: Tensor, outputs: Tensor, residual: Tensor
) -> Tensor:
    return residual + (outputs[places] * weights[..., None]).sum(1)


def expert_args(tokens: int, k: int, width: int) -> tuple[Tensor, ...]:
    places = torch.randperm(tokens * k, device="cuda").view(tokens, k)
    return places, t(tokens, k), t(tokens * k, width), t(tokens, width)


# Audio


def snake(x: Tensor, alpha: Tensor) -> Tensor:
    return x + (alpha + 1e-9).reciprocal() * torch.sin(alpha * x).pow(2)


def log_mel(power: Tensor) -> Tensor:
    level = power[..., :-1].clamp(min=1e-10).log10()
    return (torch.maximum(level, level.amax((1, 2), keepdim=True) - 8) + 4) / 4


def gated_activation(x: Tensor, condition: Tensor) -> Tensor:
    signal, gate = (x + condition).chunk(2, 1)
    return signal.tanh() * gate.sigmoid()


# Losses


def distillation(student: Tensor, teacher: Tensor) -> Tensor:
    logp, logq = ((x.float() / 2).log_softmax(-1) for x in (teacher, student))
    return (logp.exp() * (logp - logq)).sum(-1)


def focal_loss(logits: Tensor, targets: Tensor) -> Tensor:
    p = logits.sigmoid()
    entropy = F.binary_cross_entropy_with_logits(logits, targets, reduction="none")
    miss = 1 - (p * targets + (1 - p) * (1 - targets))
    return ((0.25 * targets + 0.75 * (1 - targets)) * entropy * miss**2).sum()


# Quantization


def rms_norm_block_fp8(x: Tensor, w: Tensor) -> tuple[Tensor, ...]:
    blocks = rms_norm(x, w).float().unflatten(-1, (-1, 128))
    scales = blocks.abs().amax(-1, keepdim=True).clamp(min=1e-4) / 448
    return (blocks / scales).to(torch.float8_e4m3fn).flatten(-2), scales


def dequantize_int4(packed: Tensor, scales: Tensor, zeros: Tensor) -> Tensor:
    nibbles = torch.stack([packed & 15, packed >> 4], -1).view(*scales.shape, 128)
    return ((nibbles - zeros[..., None]) * scales[..., None]).flatten(-2)


def smooth_int8(x: Tensor, smoothing: Tensor) -> tuple[Tensor, ...]:
    y = x.float() * smoothing
    scale = y.abs().amax(-1, keepdim=True) / 127
    return (y / scale).round().clamp(-127, 127).to(torch.int8), scale


# Stencils


def heat_step(u: Tensor) -> Tensor:
    p = F.pad(u, (1, 1, 1, 1))
    return u + 0.1 * (p[:-2, 1:-1] + p[2:, 1:-1] + p[1:-1, :-2] + p[1:-1, 2:] - 4 * u)


def causal_conv_silu(x: Tensor, w: Tensor, b: Tensor) -> Tensor:
    p, length = F.pad(x, (3, 0)), x.shape[-1]
    for tap in range(4):
        b = b + p[..., tap : tap + length] * w[:, tap, None]
    return F.silu(b)


WORKLOADS: dict[str, tuple[Callable[..., Any], Callable[[], tuple[Tensor, ...]]]] = {
    "modulate 32x1024x1152": (
        modulate,
        lambda: (t(32, 1024, 1152), t(32, 1024, 1152), t(32, 3456)),
    ),
    "time_group_norm 16x320x128x128": (
        time_group_norm,
        lambda: (t(16, 320, 128, 128), t(16, 320), t(320), t(320)),
    ),
    "unpatchify 256x64x64x64": (unpatchify, lambda: (t(256, 64, 64, 64),)),
    "route 524288x160": (route, lambda: (t(524288, 160),)),
    "combine_experts 8192x6x2048": (
        combine_experts,
        lambda: expert_args(8192, 6, 2048),
    ),
    "snake f32 8x96x44100": (snake, lambda: (f32(8, 96, 44100), f32(96, 1).abs())),
    "log_mel f32 128x80x3001": (log_mel, lambda: (f32(128, 80, 3001).square(),)),
    "gated_activation 16x256x22050": (
        gated_activation,
        lambda: (t(16, 256, 22050), t(16, 256, 1)),
    ),
    "distillation 2048x32000": (distillation, lambda: (t(2048, 32000), t(2048, 32000))),
    "focal_loss f32 4x120087x80": (
        focal_loss,
        lambda: (f32(4, 120087, 80), (f32(4, 120087, 80) > 2).float()),
    ),
    "rms_norm_block_fp8 16384x7168": (
        rms_norm_block_fp8,
        lambda: (t(16384, 7168), t(7168)),
    ),
    "dequantize_int4 8192x14336": (
        dequantize_int4,
        lambda: (ids(256, 8192, 7168).byte(), t(8192, 112), t(8192, 112)),
    ),
    "smooth_int8 16384x5120": (smooth_int8, lambda: (t(16384, 5120), f32(5120))),
    "heat_step f32 6000x6000": (heat_step, lambda: (f32(6000, 6000),)),
    "causal_conv_silu 8x4096x2048": (
        causal_conv_silu,
        lambda: (t(8, 4096, 2048), t(4096, 4), t(4096, 1)),
    ),
}
