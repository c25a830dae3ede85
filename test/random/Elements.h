//===- Elements.h - Hard values, and what functions may err by --*- C++ -*-===//

#ifndef FUSER_TEST_RANDOM_ELEMENTS_H
#define FUSER_TEST_RANDOM_ELEMENTS_H

#include "fuser/Fuser.h"

namespace fuser::test {

inline constexpr std::array allTypes{DType::Bool,   DType::U8,     DType::I8,
                                     DType::I16,    DType::I32,    DType::I64,
                                     DType::F8E4M3, DType::F8E5M2, DType::F16,
                                     DType::BF16,   DType::F32,    DType::F64};

/// Zeros, the ends of the range, NaN, ties and other such values. They are
/// still to be converted to the type.
std::vector<double> getEdgeValues(DType dtype);

/// An elementwise op, and how closely the emitter must follow the interpreter.
struct MathOp {
  enum Flag : uint8_t {
    Floats = 1,
    Integers = 2,
    Bools = 4,
    /// It is not correctly rounded, for floats.
    Inexact = 8,
    HasApprox = 16,
    /// A result of zero may have either sign.
    LooseZeros = 32,
    /// The sign of a zero operand can change more than the sign of a zero.
    ReadsZeroSigns = 64,
  };

  std::string_view name;
  int arity;
  int flags;

  bool takes(DType dtype) const;
  /// For the same operands on both sides.
  Tolerance getTolerance(DType dtype, Accuracy accuracy) const;
};

std::span<const MathOp> getMathOps();

/// For where the sign of `x` matters, since no op promises the sign of a NaN.
inline Expr replaceNaNs(const Expr &x) { return select(abs(x) >= 0, x, 1); }

/// For a result that is off by `units` in the last place of the type that it is
/// computed in, f32 or f64, and is then rounded to `dtype`. Where terms cancel,
/// those are units of a number of the magnitude `scale`.
Tolerance getUnitTolerance(DType dtype, double units, double scale = 0);

/// For `fusion.random normal`.
inline Tolerance getNormalTolerance(DType dtype) {
  // The angle's rounding is multiplied by the radius, which is below 9.
  return getUnitTolerance(dtype, 16, 9);
}

} // namespace fuser::test

#endif // FUSER_TEST_RANDOM_ELEMENTS_H
