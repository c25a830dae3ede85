//===- Combiner.cpp - The arithmetic of reductions ------------------------===//

#include "Combiner.h"

#include "Arithmetic.h"

#include "mlir/Dialect/Math/IR/Math.h"

#include <cfloat>

using namespace mlir;

namespace fuser::fusion {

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

Combiner::Combiner(const Node &node)
    : kind(ReduceKind::Sum), type(node.operands[0]->type),
      exponential(dyn_cast_or_null<ExpOp>(node.op)) {
  if (node.op)
    kind = exponential ? ReduceKind::Max : cast<ReduceOp>(node.op).getKind();
}

/// Under a peak of minus infinity, the terms are 0.
Reg Combiner::exponentiate(Reg x, Reg peak) const {
  double lowest = peak.getBits() == 32 ? -FLT_MAX : -DBL_MAX;
  return emitMath(MathFunction::Exp, peak.getElementType(),
                  x - peak.apply<arith::MaximumFOp>(lowest),
                  exponential.getApprox());
}

Regs Combiner::getEmpty(ImplicitLocOpBuilder &builder, int64_t width) const {
  Reg zero = Reg::constant(
      builder, builder.getZeroAttr(getRegisterType(getComputeType(type))));
  Reg value = zero;
  if (kind == ReduceKind::Prod)
    value = zero.like(1);
  else if (kind != ReduceKind::Sum && kind != ReduceKind::Variance)
    value = getEnd(
        zero, type,
        llvm::is_contained(
            {ReduceKind::Min, ReduceKind::ArgMin, ReduceKind::All}, kind));
  value = value.spread(width);

  // All lanes have seen equally many elements.
  if (kind == ReduceKind::Variance)
    return {zero, value, value};
  if (findsPosition())
    return {value, Reg::constant(builder, builder.getI64IntegerAttr(nowhere))
                       .spread(width)};
  if (exponential)
    return {value, zero.spread(width)};
  return {value};
}

Regs Combiner::lift(ArrayRef<Reg> element) const {
  Reg value = widen(element.front(), type);
  // An element that is not finite makes a variance NaN.
  if (kind == ReduceKind::Variance)
    return {value.like(1), value, value - value};
  if (findsPosition())
    return {value, element.back()};
  if (exponential)
    return {value, value.like(1)};
  return {value};
}

/// The weight of `part` elements in the mean of `count`. Its last bits do not
/// matter.
static Reg getShare(Reg part, Reg count) {
  return emitMath(MathFunction::Div, count.getElementType(),
                  {part, count.apply<arith::MaxNumFOp>(1)}, /*approx=*/true);
}

/// Chan, Golub and LeVeque's update.
static Regs combineMoments(const Regs &lhs, const Regs &rhs) {
  Reg count = lhs[0] + rhs[0], gap = rhs[1] - lhs[1];
  Reg share = getShare(rhs[0], count).where(lhs[0].ne(0), 1);
  // Scaling before squaring keeps an empty side from making 0 * infinity.
  return {count, lhs[1] + gap * share,
          lhs[2] + rhs[2] + gap * (gap * (lhs[0] * share))};
}

/// The moments of all lanes. Distances from one of them cancel only mildly.
static Regs findMoments(Reg values, int64_t width) {
  Reg first = values.lane(0), sum = first - first, squares = sum;
  for (int64_t lane : llvm::seq<int64_t>(1, width)) {
    Reg gap = values.lane(lane) - first;
    sum = sum + gap;
    squares = gap.apply<math::FmaOp>(gap, squares);
  }
  Reg shift = sum * (1.0 / static_cast<double>(width));
  return {first.like(width), first + shift,
          (-shift).apply<math::FmaOp>(sum, squares)};
}

Regs Combiner::combine(const Regs &lhs, const Regs &rhs, bool isOrdered) const {
  if (kind == ReduceKind::Variance)
    return combineMoments(lhs, rhs);
  Reg a = lhs[0], b = rhs[0];
  if (findsPosition()) {
    auto beats = [&](Predicate greater, Predicate less) {
      return a.compare(kind == ReduceKind::ArgMax ? greater : less, b,
                       isUnsigned(type));
    };
    Reg earlier = isOrdered ? Reg() : lhs[1].lt(rhs[1]);
    Reg wins = isOrdered
                   ? beats(Predicate::GE, Predicate::LE)
                   : beats(Predicate::GT, Predicate::LT) | (a.eq(b) & earlier);
    if (a.isFloat())
      wins =
          wins | (isOrdered ? a.isNaN() : a.isNaN() & (~b.isNaN() | earlier));
    return {a.where(wins, b), lhs[1].where(wins, rhs[1])};
  }
  if (exponential) {
    Reg peak = a.apply<arith::MaximumFOp>(b);
    return {peak,
            lhs[1] * exponentiate(a, peak) + rhs[1] * exponentiate(b, peak)};
  }
  if (kind == ReduceKind::Sum || kind == ReduceKind::Prod)
    return {kind == ReduceKind::Sum ? a + b : a * b};
  return {emitMath(kind == ReduceKind::Min || kind == ReduceKind::All
                       ? MathFunction::Min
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
  if (kind != ReduceKind::Variance)
    return combine(state, keep(lift(element), mask));
  // Welford's update. The lanes share the count, and so the one division.
  Reg value = widen(element.front(), type).where(mask, state[1]);
  Reg count = (state[0] + 1).where(mask, state[0]), gap = value - state[1];
  Reg share = getShare(count.like(1), count);
  Reg mean = gap.apply<math::FmaOp>(share, state[1]);
  return {count, mean, gap.apply<math::FmaOp>(value - mean, state[2])};
}

/// Combines neighbours first.
template <typename T>
static T foldTree(SmallVector<T, 4> tree, auto combine) {
  for (size_t next = 0; next + 1 < tree.size(); next += 2)
    tree.push_back(combine(tree[next], tree[next + 1]));
  return tree.back();
}

/// Two 16-bit lanes take one instruction.
static Reg findExtremeOfPairs(MathFunction function, Reg values) {
  Type type = values.getElementType();
  Reg words = values.regroup(values.getBuilder().getI32Type());
  Regs pairs;
  for (int64_t word : llvm::seq(words.getWidth()))
    pairs.push_back(words.lane(word).regroup(type));
  return foldTree(
      pairs, [&](Reg a, Reg b) { return emitMath(function, type, {a, b}); });
}

Regs Combiner::fold(const Regs &state, ArrayRef<Reg> element, int64_t width,
                    Reg mask, bool isOrdered) const {
  // A mask that the lanes share is applied once, after they are combined.
  Reg laneMask = mask && mask.getWidth() > 1 ? std::exchange(mask, {}) : Reg();
  Regs lanes = keep(lift(element), laneMask);
  if (kind == ReduceKind::Variance && !laneMask)
    return combine(state, keep(findMoments(lanes[1], width), mask));

  Reg values = lanes[0];
  int64_t count = width;
  if ((kind == ReduceKind::Max || kind == ReduceKind::Min) && !laneMask &&
      (type.isBF16() || type.isF16()) && element[0].getWidth() > 2) {
    lanes = lift(findExtremeOfPairs(kind == ReduceKind::Max ? MathFunction::Max
                                                            : MathFunction::Min,
                                    element[0]));
    count = 2;
  }
  SmallVector<Regs, 4> tree;
  for (int64_t lane : llvm::seq(count))
    tree.push_back(
        llvm::map_to_vector<4>(lanes, [&](Reg x) { return x.lane(lane); }));
  Regs all = keep(foldTree(tree,
                           [&](const Regs &a, const Regs &b) {
                             return combine(a, b, isOrdered && !laneMask);
                           }),
                  mask);
  if (!exponential)
    return combine(state, all);

  // With the peak known first, each lane takes one exponential.
  Reg peak = state[0].apply<arith::MaximumFOp>(all[0]);
  Reg terms = exponentiate(values, peak);
  Regs sums;
  for (int64_t lane : llvm::seq(width))
    sums.push_back(terms.lane(lane));
  return {peak, state[1].apply<math::FmaOp>(
                    exponentiate(state[0], peak),
                    foldTree(sums, std::plus()).where(mask, 0))};
}

Reg Combiner::finish(const Regs &state) const {
  if (exponential) // A peak that is not finite makes the result NaN.
    return state[1] + (state[0] - state[0]);
  if (findsPosition())
    return state[1].where(state[1].ne(nowhere), 0);
  return emitCast(kind == ReduceKind::Variance ? state[2] / state[0] : state[0],
                  getComputeType(type), type);
}

} // namespace fuser::fusion
