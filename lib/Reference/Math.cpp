//===- Math.cpp - Functions of single elements ----------------------------===//
//
// A function that is defined by a sequence of roundings runs in f32 or f64, as
// the op does. The others run in f64 and are rounded afterwards.
//
//===----------------------------------------------------------------------===//

#include "Evaluate.h"

#include <boost/math/special_functions/erf.hpp>

#include <cmath>

namespace fuser::reference {

using fusion::MathFunction;

//===----------------------------------------------------------------------===//
// Floats
//===----------------------------------------------------------------------===//

static double inverseErf(double x) {
  if (std::abs(x) < 1)
    return std::copysign(boost::math::erf_inv(x), x);
  return std::abs(x) == 1 ? x * INFINITY : NAN;
}

template <typename T>
static bool opposes(T remainder, T divisor) {
  return remainder != 0 && (remainder < 0) != (divisor < 0);
}

/// Python's `//`, which agrees with the exact remainder.
template <typename T>
static T divideDown(T a, T b) {
  if (b == 0)
    return a / b;
  T remainder = std::fmod(a, b);
  T quotient = (a - remainder) / b - T(opposes(remainder, b));
  if (quotient == 0)
    return std::copysign(T(0), a / b);
  T whole = std::floor(quotient);
  return quotient - whole > T(0.5) ? whole + 1 : whole;
}

template <typename T>
static T smaller(T a, T b) {
  return std::isnan(a) || a < b ? a : b;
}

template <typename T>
static T larger(T a, T b) {
  return std::isnan(a) || a > b ? a : b;
}

static double evaluateUnary(MathFunction function, double x) {
  // clang-format off
  switch (function) {
  case MathFunction::Abs:     return std::abs(x);
  case MathFunction::Neg:     return -x;
  case MathFunction::Sign:    return (x > 0) - (x < 0);
  case MathFunction::Ceil:    return std::ceil(x);
  case MathFunction::Floor:   return std::floor(x);
  case MathFunction::Trunc:   return std::trunc(x);
  case MathFunction::Round:   return std::nearbyint(x);
  case MathFunction::Sqrt:    return std::sqrt(x);
  case MathFunction::Rsqrt:   return 1 / std::sqrt(x);
  case MathFunction::Exp:     return std::exp(x);
  case MathFunction::Exp2:    return std::exp2(x);
  case MathFunction::Expm1:   return std::expm1(x);
  case MathFunction::Log:     return std::log(x);
  case MathFunction::Log2:    return std::log2(x);
  case MathFunction::Log10:   return std::log10(x);
  case MathFunction::Log1p:   return std::log1p(x);
  case MathFunction::Sin:     return std::sin(x);
  case MathFunction::Cos:     return std::cos(x);
  case MathFunction::Tan:     return std::tan(x);
  case MathFunction::Asin:    return std::asin(x);
  case MathFunction::Acos:    return std::acos(x);
  case MathFunction::Atan:    return std::atan(x);
  case MathFunction::Sinh:    return std::sinh(x);
  case MathFunction::Cosh:    return std::cosh(x);
  case MathFunction::Tanh:    return std::tanh(x);
  case MathFunction::Asinh:   return std::asinh(x);
  case MathFunction::Acosh:   return std::acosh(x);
  case MathFunction::Atanh:   return std::atanh(x);
  case MathFunction::Erf:     return std::erf(x);
  case MathFunction::Erfc:    return std::erfc(x);
  case MathFunction::Erfinv:  return inverseErf(x);
  case MathFunction::Lgamma:  { int sign; return lgamma_r(x, &sign); }
  case MathFunction::Sigmoid: return 1 / (1 + std::exp(-x));
  default: llvm_unreachable("the verifier rejects this function of floats");
  }
  // clang-format on
}

template <typename T>
static double evaluateReal(MathFunction function, T a, T b, T c) {
  // clang-format off
  switch (function) {
  case MathFunction::Add:      return a + b;
  case MathFunction::Sub:      return a - b;
  case MathFunction::Mul:      return a * b;
  case MathFunction::Div:      return a / b;
  case MathFunction::FloorDiv: return divideDown(a, b);
  case MathFunction::Rem:      return std::fmod(a, b);
  case MathFunction::Pow:      return std::pow(double{a}, double{b});
  case MathFunction::Min:      return smaller(a, b);
  case MathFunction::Max:      return larger(a, b);
  case MathFunction::FMin:     return std::fmin(a, b);
  case MathFunction::FMax:     return std::fmax(a, b);
  case MathFunction::Atan2:    return std::atan2(double{a}, double{b});
  case MathFunction::CopySign: return std::copysign(a, b);
  case MathFunction::Hypot:    return std::hypot(double{a}, double{b});
  case MathFunction::Fma:      return std::fma(a, b, c);
  case MathFunction::Clamp:    return smaller(larger(a, b), c);
    // clang-format on
  case MathFunction::Mod: {
    T remainder = std::fmod(a, b);
    return opposes(remainder, b) ? remainder + b : remainder;
  }
  case MathFunction::Lerp:
    return std::abs(c) < T(0.5) ? std::fma(c, b - a, a)
                                : std::fma(c - 1, b - a, b);
  default:
    return evaluateUnary(function, a);
  }
}

//===----------------------------------------------------------------------===//
// Integers
//===----------------------------------------------------------------------===//

/// Wide enough that no operation on two elements overflows.
using Wide = __int128;

static uint64_t power(Wide base, Wide exponent) {
  if (exponent < 0 && base != 1 && base != -1)
    return 0;
  uint64_t result = 1, square = base;
  for (uint64_t bits = exponent; bits; bits >>= 1, square *= square)
    if (bits & 1)
      result *= square;
  return result;
}

static Wide evaluateInteger(MathFunction function, Wide a, Wide b, Wide c) {
  // A count of 64 leaves no bit of any type.
  auto count = [&] { return b < 0 || b > 64 ? 64 : static_cast<int>(b); };
  // clang-format off
  switch (function) {
  case MathFunction::Abs:      return a < 0 ? -a : a;
  case MathFunction::Neg:      return -a;
  case MathFunction::Sign:     return (a > 0) - (a < 0);
  case MathFunction::Not:      return ~a;
  case MathFunction::Add:      return a + b;
  case MathFunction::Sub:      return a - b;
  case MathFunction::Mul:      return a * b;
  case MathFunction::Div:      return b ? a / b : 0;
  case MathFunction::FloorDiv: return b ? a / b - opposes(a % b, b) : 0;
  case MathFunction::Rem:      return b ? a % b : 0;
  case MathFunction::Mod:      return b ? (a % b + b) % b : 0;
  case MathFunction::Pow:      return power(a, b);
  case MathFunction::Min:      return std::min(a, b);
  case MathFunction::Max:      return std::max(a, b);
  case MathFunction::And:      return a & b;
  case MathFunction::Or:       return a | b;
  case MathFunction::Xor:      return a ^ b;
  case MathFunction::Shl:      return a << count();
  case MathFunction::Shr:      return a >> count();
  case MathFunction::Clamp:    return std::min(std::max(a, b), c);
  default: llvm_unreachable("the verifier rejects this function of integers");
  }
  // clang-format on
}

//===----------------------------------------------------------------------===//
// Any type
//===----------------------------------------------------------------------===//

Element evaluateMath(MathFunction function, DType dtype, Element a, Element b,
                     Element c) {
  if (!isFloat(dtype))
    return {.integer = wrapTo(dtype, evaluateInteger(function, a.integer,
                                                     b.integer, c.integer))};
  if (dtype == DType::F64)
    return {.real = evaluateReal(function, a.real, b.real, c.real)};
  return {.real = roundTo(
              dtype, evaluateReal<float>(function, a.real, b.real, c.real))};
}

bool evaluatePredicate(fusion::Predicate predicate, DType dtype, Element a,
                       Element b) {
  std::partial_ordering order =
      isFloat(dtype) ? a.real <=> b.real : a.integer <=> b.integer;
  // clang-format off
  switch (predicate) {
  case fusion::Predicate::EQ: return order == 0;
  case fusion::Predicate::NE: return order != 0;
  case fusion::Predicate::LT: return order < 0;
  case fusion::Predicate::LE: return order <= 0;
  case fusion::Predicate::GT: return order > 0;
  case fusion::Predicate::GE: return order >= 0;
  }
  // clang-format on
  llvm_unreachable("unknown predicate");
}

} // namespace fuser::reference
