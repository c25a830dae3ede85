//===- Composites.cpp - Common functions of several ops -------------------===//
//
// At the memory limit a GPU has time for under 40 instructions an element. So
// whatever can be done once for a row is done before it is broadcast.
//
//===----------------------------------------------------------------------===//

#include "fuser/Builder/Composites.h"

#include "Precision.h"

#include <cmath>

namespace fuser {
namespace {

Expr scaleAndShift(const Expr &x, const Expr &weight, const Expr &bias) {
  if (bias.isNone())
    return weight.isNone() ? x : x * weight;
  return weight.isNone() ? x + bias : fma(x, weight, bias);
}

} // namespace

Expr mean(const Expr &x, const Dims &dims, bool keep) {
  Precision p(x);
  return p.narrow(p.mean(p.widen(x), dims, keep));
}

Expr softmax(const Expr &x, int64_t dim) {
  Precision p(x);
  Expr weights = exp(p.widen(x) - p.peak(x, {dim}), p.accuracy);
  Expr total = sum(weights, {dim}, /*keep=*/true);
  return p.narrow(weights * divide(1, total, p.accuracy));
}

Expr logSoftmax(const Expr &x, int64_t dim) {
  Precision p(x);
  Expr shifted = p.widen(x) - p.peak(x, {dim});
  return p.narrow(shifted - p.logSumExp(shifted, {dim}));
}

Expr logSumExp(const Expr &x, const Dims &dims, bool keep) {
  Precision p(x);
  Expr peak = p.peak(x, dims);
  Expr level = peak + p.logSumExp(p.widen(x) - peak, dims);
  level = p.narrow(select(abs(peak) == HUGE_VAL, peak, level));
  return keep ? level : reshape(level, amax(x, dims).shape());
}

Normalized normalize(const Expr &x, const Dims &dims, const Expr &weight,
                     const Expr &bias, const Expr &epsilon, bool center) {
  Precision p(x);
  Expr wide = p.widen(x), mean;
  if (center)
    mean = p.mean(wide, dims, /*keep=*/true);
  Expr centered = center ? wide - mean : wide;
  auto finish = [&](const Expr &spread, const Expr &padded) -> Normalized {
    Expr scale = rsqrt(padded, p.accuracy);
    return {p.narrow(scaleAndShift(centered * scale, p.widen(weight),
                                   p.widen(bias))),
            mean, spread, scale};
  };
  // Along one dimension the elements usually wait on chip, where a second look
  // is cheapest. Along several they must be read again for each.
  if (center && dims.size() > 1) {
    Expr spread = variance(wide, dims, /*keep=*/true);
    return finish(spread, spread + p.widen(epsilon));
  }
  Expr sums = sum(centered * centered, dims, /*keep=*/true);
  Expr share = p.share(sums, wide, dims);
  return finish(sums * share, fma(sums, share, p.widen(epsilon)));
}

Expr layerNorm(const Expr &x, const Expr &weight, const Expr &bias,
               const Expr &epsilon) {
  return normalize(x, {-1}, weight, bias, epsilon).result;
}

Expr rmsNorm(const Expr &x, const Expr &weight, const Expr &epsilon) {
  return normalize(x, {-1}, weight, {}, epsilon, /*center=*/false).result;
}

Expr gelu(const Expr &x) {
  Precision p(x);
  Expr wide = p.widen(x), half = wide * 0.5;
  return p.narrow(fma(half, erf(wide * (std::numbers::sqrt2 / 2)), half));
}

Expr geluTanh(const Expr &x) {
  Precision p(x);
  Expr wide = p.widen(x);
  Expr exponent = wide * fma(wide * wide, GeluTanh::cubic, GeluTanh::linear);
  return p.narrow(wide * sigmoid(exponent, p.accuracy));
}

Expr silu(const Expr &x) {
  Precision p(x);
  Expr wide = p.widen(x);
  return p.narrow(wide * sigmoid(wide, p.accuracy));
}

Expr dropout(const Expr &x, double probability, const Expr &seed,
             int64_t stream) {
  Graph graph = x.graph();
  if (!(probability >= 0 && probability <= 1))
    graph.fail("dropout: expected a probability from 0 to 1, got " +
               std::to_string(probability));
  Precision p(x);
  Expr draws = graph.uniform(x.shape(), DType::F32, seed, stream);
  return p.narrow(
      select(draws >= probability, p.widen(x) * (1 / (1 - probability)), 0));
}

Expr crossEntropy(const Expr &logits, const Expr &labels, Caller caller) {
  Precision p(logits);
  Expr peak = p.peak(logits, {-1});
  Shape column = labels.shape();
  column.emplace_back(1);
  Expr picked = p.widen(gather(logits, reshape(labels, column), -1, caller));
  Expr loss = p.logSumExp(p.widen(logits) - peak, {-1}) - (picked - peak);
  return reshape(p.narrow(loss), labels.shape());
}

} // namespace fuser
