//===- CheapMath.cpp - Float functions in few instructions ----------------===//

#include "CheapMath.h"

#include "Arithmetic.h"

#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/IR/Matchers.h"

#include <numbers>

using namespace mlir;

namespace fuser::fusion {

using enum MathFunction;

Reg approximate(MathFunction function, Reg a, Reg b) {
  auto call = [](StringRef name, Reg x) {
    return callIntrinsic(("llvm.nvvm." + name).str(), x, x.getElementType());
  };
  auto reciprocal = [&](Reg x) { return call("rcp.approx.ftz.f", x); };
  switch (function) {
  case Sqrt:
    return call("sqrt.approx.ftz.f", a);
  case Rsqrt:
    return call("rsqrt.approx.ftz.f", a);
  case Exp2:
    return call("ex2.approx.ftz", a);
  case Exp:
    return approximate(Exp2, a * std::numbers::log2e, b);
  case Log2:
    return call("lg2.approx.ftz.f", a);
  case Log:
    return approximate(Log2, a, b) * std::numbers::ln2;
  case Sin:
    return call("sin.approx.ftz.f", a);
  case Cos:
    return call("cos.approx.ftz.f", a);
  case Sigmoid:
    return reciprocal(approximate(Exp2, a * -std::numbers::log2e, b) + 1);
  case Tanh: // The GPU's own `tanh.approx` has only 11 good bits.
    return approximate(Sigmoid, a * 2, b).apply<math::FmaOp>(2, -1);
  case Div:
    return a * reciprocal(b);
  default:
    return {};
  }
}

Reg emitForNarrowResult(MathFunction function, Reg x) {
  switch (function) {
  case Exp: { // Squaring reaches the subnormals, which the instruction flushes.
    Reg root = approximate(Exp2, x * (std::numbers::log2e / 2), {});
    return root * root;
  }
  case Sigmoid: { // So does scaling.
    Reg power = approximate(Exp2, x * -std::numbers::log2e, {});
    return approximate(Div, x.like(0.25), power.apply<math::FmaOp>(0.25, 0.25));
  }
  case Tanh: { // Near zero, the approximate form cancels.
    Reg square = x * x;
    Reg series = square.apply<math::FmaOp>(2.0 / 15, -1.0 / 3)
                     .apply<math::FmaOp>(square, 1);
    return (x * series).where(square.lt(1.0 / 64), approximate(Tanh, x, {}));
  }
  default:
    return {};
  }
}

/// The correctly rounded quotients of several lanes by one f32. A product with
/// the reciprocal and one correction give them, short of overflow and underflow
/// (Brisebarre, Muller and Raina, 2004).
static Reg divideByShared(Reg a, Reg b) {
  constexpr float low = 0x1p-60F, high = 0x1p60F;
  Type word = a.getBuilder().getI32Type();
  // Doubling drops the sign, and subtracting one makes zero the largest.
  auto rank = [&](Reg x) { return x.bitcast(word) * 2 - 1; };
  Reg least = rank(a.lane(0)), sum = b;
  for (int64_t lane : llvm::seq(a.getWidth())) {
    least = least.apply<arith::MinUIOp>(rank(a.lane(lane)));
    sum = sum + a.lane(lane).apply<math::AbsFOp>();
  }
  Reg reciprocal = b.like(1) / b;
  return branch(
      b.gt(low) & sum.lt(high) & rank(b.like(low)).below(least),
      [&] {
        Reg guess = a * reciprocal;
        Reg excess = guess.apply<math::FmaOp>(b, -a);
        return Regs{excess.apply<math::FmaOp>(-reciprocal, guess)};
      },
      [&] { return Regs{a / b}; })[0];
}

Reg divideFloats(Reg a, Reg b) {
  APFloat divisor(0.0F);
  bool isPowerOfTwo = matchPattern(Value(b), m_ConstantFloat(&divisor)) &&
                      divisor.getExactInverse(nullptr);
  bool isShared = a.getWidth() > 2 && b.getWidth() == 1 && b.getBits() == 32;
  return isShared && !isPowerOfTwo ? divideByShared(a, b) : a / b;
}

} // namespace fuser::fusion
