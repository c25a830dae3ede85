"""One fusion, written in Python and called on NumPy arrays of two shapes."""

import numpy as np

import fuser
from fuser import DType, Expr, ops


@fuser.jit
def rms_norm(x: Expr, weight: Expr, eps: Expr | float = 1e-6) -> Expr:
    wide = x.to(DType.float32)
    scale = ops.rsqrt(ops.mean(wide * wide, -1, keepdim=True) + eps)
    return (wide * scale * weight).to(x.dtype)


for rows, width in [(4, 768), (100, 1024)]:
    x = np.random.default_rng(0).standard_normal((rows, width)).astype(np.float16)
    y = rms_norm(x, np.ones(width, np.float16))
    np.testing.assert_allclose(np.square(y, dtype=np.float32).mean(-1), 1, 1e-3)
print(rms_norm.ir)
print(fuser.stats())
