//===- Elements.cpp - Hard values, and what functions may err by ----------===//

#include "random/Elements.h"

#include <cfloat>
#include <cmath>

namespace fuser::test {

std::vector<double> getEdgeValues(DType dtype) {
  if (dtype == DType::Bool)
    return {0, 1};
  double bits = 8.0 * static_cast<double>(sizeOf(dtype));
  // Infinities become the ends of an integer type.
  std::vector<double> magnitudes{0, 1, 2, 3, 7, 100, INFINITY};
  if (!isFloat(dtype)) {
    magnitudes.insert(magnitudes.end(),
                      {bits - 1, bits, std::exp2(bits - 2) + 1});
  } else {
    double largest = dtype == DType::F64      ? DBL_MAX
                     : dtype == DType::F32    ? FLT_MAX
                     : dtype == DType::BF16   ? 0x1.FEp127
                     : dtype == DType::F16    ? 65504
                     : dtype == DType::F8E5M2 ? 57344
                                              : 448;
    magnitudes.insert(magnitudes.end(),
                      {0.1, 0.5, 0.99, 2.5, 255.5, 0x1p31, largest,
                       Tolerance::of(dtype).absolute, NAN});
  }
  std::vector<double> values;
  for (double magnitude : magnitudes)
    values.insert(values.end(), {magnitude, -magnitude});
  return values;
}

std::span<const MathOp> getMathOps() {
  using enum MathOp::Flag;
  constexpr int numbers = Floats | Integers, bits = Integers | Bools;
  constexpr int smooth = Floats | Inexact, fast = smooth | HasApprox;
  // clang-format off
  static constexpr MathOp ops[] = {
      {"abs", 1, numbers},  {"neg", 1, numbers},  {"not", 1, bits},
      {"ceil", 1, Floats},  {"floor", 1, Floats}, {"trunc", 1, Floats},
      {"round", 1, Floats}, {"exp", 1, fast},     {"exp2", 1, fast},
      {"expm1", 1, smooth}, {"log", 1, fast},     {"log2", 1, fast},
      {"log10", 1, smooth}, {"log1p", 1, smooth}, {"sin", 1, fast},
      {"cos", 1, fast},     {"tan", 1, smooth},   {"asin", 1, smooth},
      {"acos", 1, smooth},  {"atan", 1, smooth},  {"sinh", 1, smooth},
      {"cosh", 1, smooth},  {"tanh", 1, fast},    {"asinh", 1, smooth},
      {"acosh", 1, smooth}, {"atanh", 1, smooth}, {"erf", 1, smooth},
      {"erfc", 1, smooth},  {"erfinv", 1, smooth}, {"lgamma", 1, smooth},
      {"sigmoid", 1, fast}, {"add", 2, numbers},  {"sub", 2, numbers},
      {"mul", 2, numbers},  {"rem", 2, numbers},  {"mod", 2, numbers},
      {"hypot", 2, smooth}, {"and", 2, bits},     {"or", 2, bits},
      {"xor", 2, bits},     {"shl", 2, Integers}, {"shr", 2, Integers},
      {"fma", 3, Floats},   {"lerp", 3, Floats},
      {"sign", 1, numbers | LooseZeros},
      {"sqrt", 1, Floats | HasApprox},
      {"rsqrt", 1, fast | ReadsZeroSigns},
      {"div", 2, numbers | HasApprox | ReadsZeroSigns},
      {"floordiv", 2, numbers | ReadsZeroSigns},
      {"pow", 2, numbers | Inexact | ReadsZeroSigns},
      {"atan2", 2, smooth | ReadsZeroSigns},
      {"copysign", 2, Floats | ReadsZeroSigns},
      {"min", 2, numbers | Bools | LooseZeros},
      {"max", 2, numbers | Bools | LooseZeros},
      {"fmin", 2, Floats | LooseZeros},
      {"fmax", 2, Floats | LooseZeros},
      {"clamp", 3, numbers | LooseZeros},
  };
  // clang-format on
  return ops;
}

bool MathOp::takes(DType dtype) const {
  return flags & (isFloat(dtype)         ? Floats
                  : dtype == DType::Bool ? Bools
                                         : Integers);
}

Tolerance MathOp::getTolerance(DType dtype, Accuracy accuracy) const {
  if (!isFloat(dtype))
    return Tolerance::exact();
  // Twice what the dialect gives for `approx`, with operands from 1/4 to 4.
  if (accuracy == Accuracy::Approx)
    return getUnitTolerance(dtype, 8, 1);
  // CUDA's math library and the host's are each good to a few units. Near its
  // negative zeros, lgamma's error is not relative.
  if (flags & Inexact)
    return getUnitTolerance(dtype, 8, name == "lgamma");
  return {.signedZeros = !(flags & LooseZeros)};
}

Tolerance getUnitTolerance(DType dtype, double units, double scale) {
  bool isWide = dtype == DType::F64;
  double error = units * (isWide ? DBL_EPSILON : FLT_EPSILON);
  Tolerance tolerance{.relative = error,
                      .absolute = error * scale + (isWide ? DBL_MIN : FLT_MIN)};
  if (sizeOf(dtype) < 4) {
    // The two sides may round to neighbours.
    tolerance.relative += dtype == DType::F16      ? 0x1p-10
                          : dtype == DType::BF16   ? 0x1p-7
                          : dtype == DType::F8E4M3 ? 0x1p-3
                                                   : 0x1p-2;
    tolerance.absolute += Tolerance::of(dtype).absolute;
  }
  return tolerance;
}

} // namespace fuser::test
