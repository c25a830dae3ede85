//===- Composites.cpp - Common functions of several ops -------------------===//
//
// At the memory limit a GPU has time for under 40 instructions an element. So
// whatever can be done once for a row is done before it is broadcast.
//
//===----------------------------------------------------------------------===//

#include "fuser/Builder/Composites.h"

#include <cmath>
#include <numbers>

namespace fuser {
namespace {

/// How a composite computes, given its main input.
class Precision {
public:
  explicit Precision(const Expr &x)
      : result(isFloat(x.dtype()) ? x.dtype() : DType::F32),
        inner(std::max(result, DType::F32)),
        accuracy(result == inner ? Accuracy::Full : Accuracy::Approx) {}

  Expr widen(const Expr &x) const { return x.isTensor() ? cast(x, inner) : x; }
  Expr narrow(const Expr &x) const { return cast(x, result); }

  /// One over the number of elements that were summed into each of `sums`.
  Expr share(const Expr &sums, Extent count) const {
    if (std::optional<int64_t> known = count.constant())
      return 1.0 / static_cast<double>(*known);
    return divide(1, sums.graph().full(sums.shape(), count, inner), accuracy);
  }

  Expr mean(const Expr &wide, const Dims &dims, bool keep) const {
    Expr sums = sum(wide, dims, keep);
    Extent count = 1;
    for (int64_t dim : dims)
      count = count * wide.size(dim);
    return sums * share(sums, count);
  }

  /// Scales the rows to a root mean square of 1.
  Expr normalize(const Expr &wide, const Expr &epsilon) const {
    Expr sums = sum(wide * wide, {-1}, /*keep=*/true);
    return wide * rsqrt(fma(sums, share(sums, wide.size(-1)), widen(epsilon)),
                        accuracy);
  }

  /// The largest element of each row. It is exact in the narrow type too.
  Expr peak(const Expr &x, int64_t dim) const {
    return widen(amax(x, {dim}, /*keep=*/true));
  }

  Expr logSumExp(const Expr &shifted, int64_t dim) const {
    // An approximate logarithm errs by a fixed amount, too much for a row in
    // which one element has nearly all the weight.
    return log(sum(exp(shifted, accuracy), {dim}, /*keep=*/true));
  }

  DType result, inner;
  Accuracy accuracy;
};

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
  Expr weights = exp(p.widen(x) - p.peak(x, dim), p.accuracy);
  Expr total = sum(weights, {dim}, /*keep=*/true);
  return p.narrow(weights * divide(1, total, p.accuracy));
}

Expr logSoftmax(const Expr &x, int64_t dim) {
  Precision p(x);
  Expr shifted = p.widen(x) - p.peak(x, dim);
  return p.narrow(shifted - p.logSumExp(shifted, dim));
}

Expr layerNorm(const Expr &x, const Expr &weight, const Expr &bias,
               const Expr &epsilon) {
  Precision p(x);
  Expr wide = p.widen(x);
  Expr centered = wide - p.mean(wide, {-1}, /*keep=*/true);
  return p.narrow(scaleAndShift(p.normalize(centered, epsilon), p.widen(weight),
                                p.widen(bias)));
}

Expr rmsNorm(const Expr &x, const Expr &weight, const Expr &epsilon) {
  Precision p(x);
  return p.narrow(
      scaleAndShift(p.normalize(p.widen(x), epsilon), p.widen(weight), {}));
}

Expr gelu(const Expr &x) {
  Precision p(x);
  Expr wide = p.widen(x), half = wide * 0.5;
  return p.narrow(fma(half, erf(wide * (std::numbers::sqrt2 / 2)), half));
}

Expr geluTanh(const Expr &x) {
  // (1 + tanh(u)) / 2 is sigmoid(2u), which does not cancel for negative u.
  const double twice = 2 * std::sqrt(2 / std::numbers::pi);
  Precision p(x);
  Expr wide = p.widen(x);
  Expr exponent = wide * fma(wide * wide, twice * 0.044715, twice);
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
  Expr peak = p.peak(logits, -1);
  Shape column = labels.shape();
  column.emplace_back(1);
  Expr picked = p.widen(gather(logits, reshape(labels, column), -1, caller));
  Expr loss = p.logSumExp(p.widen(logits) - peak, -1) - (picked - peak);
  return reshape(p.narrow(loss), labels.shape());
}

} // namespace fuser
