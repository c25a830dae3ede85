//===- SizeFacts.cpp - What is known of sizes -----------------------------===//

#include "fuser/Dialect/Fusion/IR/SizeFacts.h"

#include "fuser/Dialect/Fusion/IR/Signature.h"

#include "mlir/Interfaces/FunctionInterfaces.h"
#include "llvm/Support/CheckedArithmetic.h"

#include <numeric>

using namespace mlir;

namespace fuser::fusion {

namespace {

int64_t multiply(int64_t lhs, int64_t rhs) {
  if (lhs == 0 || rhs == 0)
    return 0;
  int64_t infinity = (lhs < 0) != (rhs < 0) ? INT64_MIN : INT64_MAX;
  for (int64_t end : {lhs, rhs})
    if (end == INT64_MIN || end == INT64_MAX)
      return infinity;
  return llvm::checkedMul(lhs, rhs).value_or(infinity);
}

Interval operator*(Interval a, Interval b) {
  auto [low, high] =
      std::minmax({multiply(a.min, b.min), multiply(a.min, b.max),
                   multiply(a.max, b.min), multiply(a.max, b.max)});
  return {low, high};
}

Interval operator+(Interval a, Interval b) {
  auto add = [](int64_t lhs, int64_t rhs, int64_t infinity) {
    if (lhs == infinity || rhs == infinity)
      return infinity;
    return llvm::checkedAdd(lhs, rhs).value_or(infinity);
  };
  return {add(a.min, b.min, INT64_MIN), add(a.max, b.max, INT64_MAX)};
}

/// The range of `floorDiv(a, b)`, for `b` not negative.
Interval divideRange(Interval a, Interval b) {
  auto quotient = [](int64_t end, int64_t divisor) {
    if (end == INT64_MIN || end == INT64_MAX)
      return end;
    return llvm::divideFloorSigned(end, std::max<int64_t>(divisor, 1));
  };
  Interval range{quotient(a.min, a.min < 0 ? b.min : b.max),
                 quotient(a.max, a.max < 0 ? b.max : b.min)};
  if (b.min > 0)
    return range;
  return {std::min<int64_t>(range.min, 0), std::max<int64_t>(range.max, 0)};
}

} // namespace

std::string SizeConstraint::str() const {
  return lhs.str() + (relation == Equal ? " == " : " <= ") + rhs.str();
}

SizeFacts::SizeFacts(Operation *op) {
  while (op && !isa<FunctionOpInterface>(op))
    op = op->getParentOp();
  if (op)
    symbols =
        dyn_cast_or_null<DictionaryAttr>(op->getDiscardableAttr(symbolsName));
}

SymbolAttr SizeFacts::lookup(StringAttr name) const {
  if (SymbolAttr declared = symbols ? symbols.getAs<SymbolAttr>(name) : nullptr)
    return declared;
  return SymbolAttr::get(name.getContext(), 0, INT64_MAX, 1);
}

Interval SizeFacts::getRange(Size size) {
  Interval sum{0, 0};
  for (const Term &term : size.getTerms()) {
    Interval product{term.coefficient, term.coefficient};
    for (Atom atom : term.atoms())
      product = product * getRange(atom);
    sum = sum + product;
  }
  return sum;
}

Interval SizeFacts::getRange(Atom atom) {
  if (auto known = ranges.find(atom); known != ranges.end())
    return known->second;
  Interval range = computeRange(atom);
  return ranges[atom] = range;
}

Interval SizeFacts::computeRange(Atom atom) {
  if (atom.getKind() == AtomKind::Overflow)
    return {};
  if (atom.getKind() == AtomKind::Symbol) {
    SymbolAttr symbol = lookup(atom.getName());
    return {symbol.getMin(), symbol.getMax()};
  }
  Interval a = getRange(atom.getLhs()), b = getRange(atom.getRhs());
  if (atom.getKind() == AtomKind::Min)
    return {std::min(a.min, b.min), std::min(a.max, b.max)};
  if (atom.getKind() == AtomKind::Max)
    return {std::max(a.min, b.min), std::max(a.max, b.max)};
  if (b.min < 0)
    return {};
  if (atom.getKind() == AtomKind::FloorDiv)
    return divideRange(a, b);
  int64_t below = b.max == INT64_MAX ? b.max : std::max<int64_t>(b.max - 1, 0);
  return {0, a.min < 0 ? below : std::min(a.max, below)};
}

int64_t SizeFacts::getDivisor(Size size) {
  int64_t common = 0;
  for (const Term &term : size.getTerms()) {
    int64_t divisor = term.coefficient;
    for (Atom atom : term.atoms())
      divisor = llvm::checkedMul(divisor, getDivisor(atom)).value_or(divisor);
    common = std::gcd(common, divisor == INT64_MIN ? 1 : divisor);
  }
  return common;
}

int64_t SizeFacts::getDivisor(Atom atom) {
  if (atom.getKind() == AtomKind::Overflow)
    return 1;
  if (atom.getKind() == AtomKind::Symbol)
    return lookup(atom.getName()).getDivisor();
  if (atom.getKind() != AtomKind::FloorDiv)
    return std::gcd(getDivisor(atom.getLhs()), getDivisor(atom.getRhs()));
  std::optional<int64_t> by = atom.getRhs().getConstant();
  int64_t whole = getDivisor(atom.getLhs());
  return by && whole % *by == 0 ? whole / *by : 1;
}

bool SizeFacts::provesNonNegative(Size size) {
  if (getRange(size).min >= 0)
    return true;
  // Counting each atom from its lowest value lets terms cancel: for d >= 1,
  // `n*d - n` becomes `n*(d + 1) - n`.
  bool bounded = true;
  Size shifted = size.replaceAtoms([&](Atom atom) {
    int64_t lowest = getRange(atom).min;
    bounded &= lowest != INT64_MIN;
    return Size::get(atom) + lowest;
  });
  return bounded && !shifted.isOverflow() &&
         llvm::all_of(shifted.getTerms(),
                      [](const Term &term) { return term.coefficient > 0; });
}

std::optional<bool> SizeFacts::isLessEqual(Size lhs, Size rhs) {
  Size gap = rhs - lhs;
  if (provesNonNegative(gap))
    return true;
  if (provesNonNegative(-gap - 1))
    return false;
  return std::nullopt;
}

std::optional<bool> SizeFacts::isEqual(Size lhs, Size rhs) {
  if (lhs == rhs && !lhs.isOverflow())
    return true;
  std::optional<bool> below = isLessEqual(lhs, rhs);
  std::optional<bool> above = isLessEqual(rhs, lhs);
  if (below == false || above == false)
    return false;
  if (below && above)
    return true;
  // The varying part of the gap takes only multiples of its divisor.
  Size gap = lhs - rhs;
  const Term &last = gap.getTerms().back();
  if (last.factors.empty() &&
      last.coefficient % getDivisor(gap - last.coefficient) != 0)
    return false;
  return std::nullopt;
}

std::optional<bool> SizeFacts::holds(const SizeConstraint &constraint) {
  return constraint.relation == SizeConstraint::Equal
             ? isEqual(constraint.lhs, constraint.rhs)
             : isLessEqual(constraint.lhs, constraint.rhs);
}

} // namespace fuser::fusion
