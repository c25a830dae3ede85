//===- Precision.h - The types that composites compute in -------*- C++ -*-===//

#ifndef FUSER_LIB_BUILDER_PRECISION_H
#define FUSER_LIB_BUILDER_PRECISION_H

#include "fuser/Builder/Ops.h"

#include <numbers>

namespace fuser {

/// How a composite computes, given its main input.
class Precision {
public:
  explicit Precision(const Expr &x)
      : result(isFloat(x.dtype()) ? x.dtype() : DType::F32),
        inner(std::max(result, DType::F32)),
        accuracy(result == inner ? Accuracy::Full : Accuracy::Approx) {}

  Expr widen(const Expr &x) const { return x.isTensor() ? cast(x, inner) : x; }
  Expr narrow(const Expr &x) const { return cast(x, result); }

  /// One over the number of `terms` that went into each of `sums`.
  Expr share(const Expr &sums, const Expr &terms, const Dims &dims) const {
    Extent count = 1;
    for (int64_t dim : dims)
      count = count * terms.size(dim);
    if (std::optional<int64_t> known = count.constant())
      return 1.0 / static_cast<double>(*known);
    return divide(1, sums.graph().full(sums.shape(), count, inner), accuracy);
  }

  Expr mean(const Expr &wide, const Dims &dims, bool keep) const {
    Expr sums = sum(wide, dims, keep);
    return sums * share(sums, wide, dims);
  }

  /// The largest element of each row. It is exact in the narrow type too.
  Expr peak(const Expr &x, const Dims &dims) const {
    return widen(amax(x, dims, /*keep=*/true));
  }

  Expr logSumExp(const Expr &shifted, const Dims &dims) const {
    // Terms far below the peak err the most, and weigh the least: the sum is as
    // good as one of exact terms. An approximate logarithm errs by a fixed
    // amount, too much for a row in which one element has nearly all the
    // weight.
    Accuracy terms = inner == DType::F32 ? Accuracy::Approx : accuracy;
    return log(sum(exp(shifted, terms), dims, /*keep=*/true));
  }

  DType result, inner;
  Accuracy accuracy;
};

/// GELU's approximation is `x * sigmoid(x * (linear + cubic * x * x))`. That
/// equals the usual form with tanh, which cancels for negative `x`.
struct GeluTanh {
  static constexpr double linear =
      2 * std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
  static constexpr double cubic = linear * 0.044715;
};

} // namespace fuser

#endif // FUSER_LIB_BUILDER_PRECISION_H
