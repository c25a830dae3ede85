//===- Combiner.cpp - The arithmetic of reductions ------------------------===//

#include "Combiner.h"

#include "Arithmetic.h"

#include "mlir/Dialect/Math/IR/Math.h"

using namespace mlir;

namespace fuser::fusion {

using enum ReduceKind;

/// The position of no element, which loses every tie.
constexpr int64_t nowhere = INT64_MAX;

/// The lowest or the highest value of the type, which `zero` has.
static Reg getEnd(Reg zero, Type type, bool highest) {
  if (zero.isFloat())
    return zero.like(highest ? HUGE_VAL : -HUGE_VAL);
  if (isUnsigned(type))
    return zero.like(highest ? -1 : 0);
  return zero.like(highest ? llvm::maxIntN(zero.getBits())
                           : llvm::minIntN(zero.getBits()));
}

Regs Combiner::getEmpty(ImplicitLocOpBuilder &builder, int64_t width) const {
  Reg zero = Reg::constant(
      builder, builder.getZeroAttr(getRegisterType(getComputeType(type))));
  Reg value = zero;
  if (kind == Prod)
    value = zero.like(1);
  else if (kind != Sum && kind != Variance)
    value = getEnd(zero, type, llvm::is_contained({Min, ArgMin, All}, kind));
  value = value.spread(width);

  if (kind == Variance) // All lanes have seen equally many elements.
    return {zero, value, value};
  if (findsPosition())
    return {value, Reg::constant(builder, builder.getI64IntegerAttr(nowhere))
                       .spread(width)};
  return {value};
}

Regs Combiner::lift(ArrayRef<Reg> element) const {
  Reg value = widen(element.front(), type);
  if (kind == Variance) // An element that is not finite makes the result NaN.
    return {value.like(1), value, value - value};
  if (findsPosition())
    return {value, element.back()};
  return {value};
}

/// Chan, Golub and LeVeque's update.
static Regs combineMoments(const Regs &lhs, const Regs &rhs) {
  Reg count = lhs[0] + rhs[0], gap = rhs[1] - lhs[1];
  Reg share = rhs[0] / count.apply<arith::MaxNumFOp>(1);
  // Scaling before squaring keeps an empty side from making 0 * infinity.
  return {count, lhs[1] + gap * share,
          lhs[2] + rhs[2] + gap * (gap * (lhs[0] * share))};
}

Regs Combiner::combine(const Regs &lhs, const Regs &rhs) const {
  if (kind == Variance)
    return combineMoments(lhs, rhs);
  Reg a = lhs[0], b = rhs[0];
  if (findsPosition()) {
    Reg wins = a.compare(kind == ArgMax ? Predicate::GT : Predicate::LT, b,
                         isUnsigned(type));
    Reg earlier = lhs[1].lt(rhs[1]);
    wins = wins | (a.eq(b) & earlier);
    if (a.isFloat())
      wins = wins | (a.isNaN() & (~b.isNaN() | earlier));
    return {a.where(wins, b), lhs[1].where(wins, rhs[1])};
  }
  if (kind == Sum || kind == Prod)
    return {kind == Sum ? a + b : a * b};
  return {emitMath(kind == Min || kind == All ? MathFunction::Min
                                              : MathFunction::Max,
                   getComputeType(type), {a, b})};
}

Regs Combiner::keep(Regs state, Reg mask) const {
  if (mask)
    for (auto [value, empty] : llvm::zip(state, getEmpty(mask.getBuilder())))
      value = value.where(mask, empty);
  return state;
}

Regs Combiner::add(const Regs &state, ArrayRef<Reg> element, Reg mask) const {
  if (kind != Variance)
    return combine(state, keep(lift(element), mask));
  // Welford's update. The lanes share the count, and so the one division.
  Reg value = widen(element.front(), type).where(mask, state[1]);
  Reg count = (state[0] + 1).where(mask, state[0]), gap = value - state[1];
  Reg share = count.like(1) / count.apply<arith::MaxNumFOp>(1);
  Reg mean = gap.apply<math::FmaOp>(share, state[1]);
  return {count, mean, gap.apply<math::FmaOp>(value - mean, state[2])};
}

Reg Combiner::finish(const Regs &state) const {
  if (findsPosition())
    return state[1].where(state[1].ne(nowhere), 0);
  return emitCast(kind == Variance ? state[2] / state[0] : state[0],
                  getComputeType(type), type);
}

} // namespace fuser::fusion
