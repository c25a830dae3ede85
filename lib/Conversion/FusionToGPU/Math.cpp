//===- Math.cpp - Elementwise functions -----------------------------------===//
//
// MathOps.td gives the meaning of each.
//
//===----------------------------------------------------------------------===//

#include "Arithmetic.h"
#include "CheapMath.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"

#include <cmath>

using namespace mlir;

namespace fuser::fusion {

using enum MathFunction;

/// Whether a truncated division's results are one step from a floored one's.
static Reg isOffFloor(Reg remainder, Reg divisor) {
  return remainder.ne(0) & (remainder.lt(0) ^ divisor.lt(0));
}

static Reg emitSign(Reg x) {
  return x.like(1).where(x.gt(0), x.like(-1).where(x.lt(0), 0));
}

//===----------------------------------------------------------------------===//
// Integers
//===----------------------------------------------------------------------===//

static Reg divideIntegers(MathFunction function, Reg a, Reg b,
                          bool isUnsigned) {
  // The divisors 0 and -1 could trap, and need no division.
  Reg special = isUnsigned ? b.eq(0) : b.eq(0) | b.eq(-1);
  Reg safe = b.like(1).where(special, b);
  Reg quotient = isUnsigned ? a.apply<arith::DivUIOp>(safe) : a / safe;
  Reg remainder = a - quotient * safe;
  quotient = (a * b).where(special, quotient);
  if (function == Div || (isUnsigned && function == FloorDiv))
    return quotient;
  if (function == Rem || isUnsigned)
    return remainder;
  Reg off = isOffFloor(remainder, b);
  return function == Mod ? (remainder + b).where(off, remainder)
                         : (quotient - 1).where(off, quotient);
}

static Reg raiseInteger(Reg base, Reg exponent, bool isUnsigned) {
  int64_t width = std::max(base.getWidth(), exponent.getWidth());
  Regs initial{base.like(1).spread(width), base.spread(width)};
  Reg power = loop(base.like(base.getBits()), 1, initial, [&](Reg bit, Regs r) {
    Reg set = (exponent >> bit & 1).ne(0);
    return Regs{(r[0] * r[1]).where(set, r[0]), r[1] * r[1]};
  })[0];
  if (isUnsigned)
    return power;
  return power.where(exponent.ge(0) | base.eq(1) | base.eq(-1), 0);
}

/// Gives 0 for a count past the width, by shifting in two halves. A select
/// would not do: NVPTX folds it into a shift that sees only 32 bits of the
/// count.
template <typename Op>
static Reg shiftInZeros(Reg value, Reg count) {
  count = count.apply<arith::MinUIOp>(value.getBits());
  Reg half = count >> 1;
  return value.apply<Op>(half).template apply<Op>(count - half);
}

static Reg emitIntegerMath(MathFunction function, ArrayRef<Reg> operands,
                           bool isUnsigned) {
  Reg a = operands.front(), b = operands.back();
  switch (function) {
  case Abs:
    return isUnsigned ? a : (-a).where(a.lt(0), a);
  case Sign:
    return isUnsigned ? a.like(1).where(a.ne(0), 0) : emitSign(a);
  case Not:
    return ~a;
  case And:
    return a & b;
  case Or:
    return a | b;
  case Xor:
    return a ^ b;
  case Min:
    return isUnsigned ? a.apply<arith::MinUIOp>(b) : a.apply<arith::MinSIOp>(b);
  case Max:
    return isUnsigned ? a.apply<arith::MaxUIOp>(b) : a.apply<arith::MaxSIOp>(b);
  case Shl:
    return shiftInZeros<arith::ShLIOp>(a, b);
  case Shr:
    if (isUnsigned)
      return shiftInZeros<arith::ShRUIOp>(a, b);
    return a.apply<arith::ShRSIOp>(b.apply<arith::MinUIOp>(a.getBits() - 1));
  case Pow:
    return raiseInteger(a, b, isUnsigned);
  default:
    return divideIntegers(function, a, b, isUnsigned);
  }
}

//===----------------------------------------------------------------------===//
// Floats
//===----------------------------------------------------------------------===//

static Reg floorDivideFloats(Reg a, Reg b) {
  Reg remainder = a % b;
  Reg quotient = (a - remainder) / b;
  quotient = (quotient - 1).where(isOffFloor(remainder, b), quotient);
  // The quotient is within a rounding error of an integer.
  Reg whole = quotient.apply<math::FloorOp>();
  whole = (whole + 1).where((quotient - whole).gt(0.5), whole);
  Reg exact = a / b;
  whole = whole.where(quotient.ne(0), a.like(0).apply<math::CopySignOp>(exact));
  return whole.where(b.ne(0), exact);
}

/// Emits the math op of the function's name, or else calls libdevice for it.
static Reg emitNamesake(MathFunction function, ArrayRef<Reg> operands) {
  Reg first = operands.front();
  ImplicitLocOpBuilder &builder = first.getBuilder();
  Type type = first.getElementType();
  StringRef name = stringifyMathFunction(function);
  std::optional<RegisteredOperationName> op = RegisteredOperationName::lookup(
      ("math." + name).str(), builder.getContext());

  return Reg::mapLanes(operands, [&](ArrayRef<Reg> lane) {
    SmallVector<Value> values(lane);
    if (op)
      return first.wrap(builder
                            .OpBuilder::create(builder.getLoc(),
                                               op->getIdentifier(), values,
                                               type)
                            ->getResult(0));
    std::string callee = ("__nv_" + name + (type.isF32() ? "f" : "")).str();
    return first.wrap(
        LLVM::CallOp::create(builder, type, callee, values).getResult());
  });
}

/// libdevice may err upward, which next to the largest number overflows. So an
/// operand too small to change the rounded result is ignored.
static Reg emitHypot(Reg a, Reg b) {
  Reg x = a.apply<math::AbsFOp>(), y = b.apply<math::AbsFOp>();
  Reg larger = x.apply<arith::MaximumFOp>(y);
  Reg smaller = x.apply<arith::MinimumFOp>(y);
  int precision = cast<FloatType>(a.getElementType()).getFPMantissaWidth();
  return larger.where(larger.ge(smaller * std::ldexp(1, precision / 2 + 1)),
                      emitNamesake(Hypot, {a, b}));
}

static Reg emitFloatMath(MathFunction function, ArrayRef<Reg> operands) {
  Reg a = operands.front(), b = operands.back();
  switch (function) {
  case Abs:
    return a.apply<math::AbsFOp>();
  case Sign:
    return emitSign(a);
  case Round:
    return a.apply<math::RoundEvenOp>();
  case Sigmoid:
    return a.like(1) / ((-a).apply<math::ExpOp>() + 1);
  case Div:
    return divideFloats(a, b);
  case FloorDiv:
    return floorDivideFloats(a, b);
  case Rem:
    return a % b;
  case Mod: {
    Reg remainder = a % b;
    return (remainder + b).where(isOffFloor(remainder, b), remainder);
  }
  case Pow:
    return a.apply<math::PowFOp>(b);
  case Hypot:
    return emitHypot(a, b);
  case Min:
    return a.apply<arith::MinimumFOp>(b);
  case Max:
    return a.apply<arith::MaximumFOp>(b);
  case FMin:
    return a.apply<arith::MinNumFOp>(b);
  case FMax:
    return a.apply<arith::MaxNumFOp>(b);
  case Lerp: {
    Reg end = operands[1], weight = operands[2];
    Reg near = weight.apply<math::AbsFOp>().lt(0.5);
    return weight.where(near, weight - 1)
        .apply<math::FmaOp>(end - a, a.where(near, end));
  }
  default:
    return emitNamesake(function, operands);
  }
}

Reg emitMath(MathFunction function, Type type, ArrayRef<Reg> operands,
             bool approx) {
  if (function == Clamp)
    return emitMath(Min, type,
                    {emitMath(Max, type, operands.drop_back()), operands[2]});

  // For these, packed 16-bit instructions round as going through f32 would.
  bool packs =
      type.getIntOrFloatBitWidth() == 16 &&
      llvm::is_contained({Add, Sub, Mul, Neg, Abs, Min, Max}, function);
  if (Type wide = getComputeType(type); wide != type && !packs) {
    auto widened =
        llvm::map_to_vector(operands, [&](Reg x) { return widen(x, type); });
    Reg cheap = approx ? Reg() : emitForNarrowResult(function, widened[0]);
    return emitCast(cheap ? cheap : emitMath(function, wide, widened, approx),
                    wide, type);
  }

  Reg a = operands.front(), b = operands.back();
  switch (function) {
  case Add:
    return a + b;
  case Sub:
    return a - b;
  case Mul:
    return a * b;
  case Neg:
    return -a;
  default:
    break;
  }
  if (type.isInteger())
    return emitIntegerMath(function, operands, isUnsigned(type));
  if (Reg fast = approx && type.isF32() ? approximate(function, a, b) : Reg())
    return fast;
  return emitFloatMath(function, operands);
}

} // namespace fuser::fusion
