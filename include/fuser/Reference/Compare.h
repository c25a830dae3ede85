//===- Compare.h - Whether two values agree ---------------------*- C++ -*-===//

#ifndef FUSER_REFERENCE_COMPARE_H
#define FUSER_REFERENCE_COMPARE_H

#include "fuser/Runtime/Value.h"

#include <optional>

namespace fuser {

/// A finite float agrees with the expected one, `e`, if they differ by at most
///
///   relative * |e| + scaled * rms + absolute
///
/// where `rms` is the root mean square of the tensor's finite expected
/// elements. That term allows for sums that cancel. Any NaN agrees with any
/// other; infinities, integers and bools must be equal.
struct Tolerance {
  double relative = 0;
  double scaled = 0;
  double absolute = 0;
  /// Whether -0 differs from +0.
  bool signedZeros = false;

  static Tolerance exact() { return {.signedZeros = true}; }

  /// For a whole program that computes in this type or wider. `absolute` is
  /// the smallest subnormal, and `scaled` equals `relative`, or is 0 for fp8.
  ///
  ///   type      f64    f32    f16   bf16  f8E4M3  f8E5M2
  ///   relative  2^-40  2^-16  2^-9  2^-6  2^-3    2^-2
  static Tolerance of(DType dtype);
};

/// Returns the largest `|actual - e| / (|e| + rms)`, or an error that shows the
/// first element which disagrees. Lists are compared value by value. The
/// default tolerance is that of each value's type.
Result<double> compare(const Value &actual, const Value &expected,
                       const std::optional<Tolerance> &tolerance = {});

} // namespace fuser

#endif // FUSER_REFERENCE_COMPARE_H
