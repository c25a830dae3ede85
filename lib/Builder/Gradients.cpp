//===- Gradients.cpp - Backward passes of the composites ------------------===//

#include "fuser/Builder/Gradients.h"

#include "Precision.h"

namespace fuser {

Expr softmaxBackward(const Expr &gradient, const Expr &result, int64_t dim) {
  Precision p(gradient);
  Expr g = p.widen(gradient), y = p.widen(result);
  return p.narrow(y * (g - sum(g * y, {dim}, /*keep=*/true)));
}

Expr logSoftmaxBackward(const Expr &gradient, const Expr &result, int64_t dim) {
  Precision p(gradient);
  Expr g = p.widen(gradient);
  return p.narrow(
      fma(exp(p.widen(result), p.accuracy), -sum(g, {dim}, /*keep=*/true), g));
}

Expr geluBackward(const Expr &gradient, const Expr &x) {
  using std::numbers::inv_sqrtpi, std::numbers::sqrt2;
  Precision p(x);
  Expr wide = p.widen(x);
  Expr below = fma(erf(wide * (sqrt2 / 2)), 0.5, 0.5);
  Expr density = exp(wide * wide * -0.5, p.accuracy) * (inv_sqrtpi / sqrt2);
  return p.narrow(p.widen(gradient) * fma(wide, density, below));
}

/// The derivative of `x * sigmoid(u)`, where `slope` is `x` times that of `u`.
static Expr differentiateGate(const Precision &p, const Expr &u,
                              const Expr &slope) {
  Expr gate = sigmoid(u, p.accuracy);
  return gate * fma(slope, 1 - gate, 1);
}

Expr geluTanhBackward(const Expr &gradient, const Expr &x) {
  Precision p(x);
  Expr wide = p.widen(x), square = wide * wide;
  Expr u = wide * fma(square, GeluTanh::cubic, GeluTanh::linear);
  Expr slope = wide * fma(square, 3 * GeluTanh::cubic, GeluTanh::linear);
  return p.narrow(p.widen(gradient) * differentiateGate(p, u, slope));
}

Expr siluBackward(const Expr &gradient, const Expr &x) {
  Precision p(x);
  Expr wide = p.widen(x);
  return p.narrow(p.widen(gradient) * differentiateGate(p, wide, wide));
}

NormalizeGradients normalizeBackward(const Expr &gradient, const Expr &x,
                                     const Dims &dims, const Expr &weight,
                                     const Expr &mean, const Expr &scale,
                                     const Dims &sharedDims) {
  Precision p(x);
  Expr g = p.widen(gradient), wide = p.widen(x), factor = p.widen(scale);
  Expr unit = (mean.isNone() ? wide : wide - p.widen(mean)) * factor;
  Expr scaled = weight.isNone() ? g : g * p.widen(weight);
  // Normalizing removes what lies along the result, and along a constant.
  Expr rest = fma(unit, -p.mean(scaled * unit, dims, /*keep=*/true), scaled);
  if (!mean.isNone())
    rest = rest - p.mean(scaled, dims, /*keep=*/true);
  return {p.narrow(rest * factor), sum(g * unit, sharedDims),
          sum(g, sharedDims)};
}

} // namespace fuser
