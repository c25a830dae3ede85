//===- IndexSpace.cpp - Indices as functions of variables -----------------===//

#include "fuser/Schedule/IndexSpace.h"

#include "llvm/ADT/MapVector.h"

#include <numeric>

using namespace mlir;

namespace fuser::fusion {

/// Looks `key` up, or else stores what `compute` returns, which may use
/// `cache`.
template <typename T>
static T memoize(DenseMap<Atom, T> &cache, Atom key, auto compute) {
  if (auto known = cache.find(key); known != cache.end())
    return known->second;
  T value = compute();
  return cache[key] = value;
}

Size IndexSpace::addVariable(StringRef role, Size extent) {
  // No declared symbol has a # in its name.
  Size variable = Size::getSymbol(extent.getContext(),
                                  (role + "#" + Twine(extents.size())).str());
  extents[variable.getAtom().getName()] = extent;
  return variable;
}

bool IndexSpace::varies(Atom atom) {
  return memoize(varying, atom, [&] {
    bool found = false;
    Size::get(atom).walkSymbols(
        [&](StringAttr name) { found |= extents.contains(name); });
    return found;
  });
}

LinearForm IndexSpace::decompose(Size index) {
  MLIRContext *context = index.getContext();
  SmallVector<Term> base;
  llvm::SmallMapVector<Atom, SmallVector<Term>, 4> scales;
  for (const Term &term : index.getTerms()) {
    SmallVector<Attribute> factors(term.factors.getValue());
    auto *variable = llvm::find_if(
        factors, [&](Attribute atom) { return varies(cast<Atom>(atom)); });
    if (variable == factors.end()) {
      base.push_back(term);
      continue;
    }
    SmallVector<Term> &scale = scales[cast<Atom>(*variable)];
    factors.erase(variable);
    scale.push_back({term.coefficient, ArrayAttr::get(context, factors)});
  }
  LinearForm form{Size::get(context, base)};
  for (auto &[atom, scale] : scales)
    form.scales.emplace_back(atom, Size::get(context, scale));
  return form;
}

Bounds IndexSpace::getBounds(Size index) {
  LinearForm form = decompose(index);
  Size zero = Size::get(index.getContext(), 0);
  Bounds sum{form.base, form.base};
  for (auto [atom, scale] : form.scales) {
    auto [low, high] = getBounds(atom);
    Bounds part{low * scale, high * scale};
    if (facts.isLessEqual(zero, scale) != true)
      part = facts.isLessEqual(scale, zero) == true
                 ? Bounds{part.high, part.low}
                 : Bounds{min(part.low, part.high), max(part.low, part.high)};
    sum = {sum.low + part.low, sum.high + part.high};
  }
  return sum;
}

Bounds IndexSpace::getBounds(Atom atom) {
  return memoize(bounds, atom, [&]() -> Bounds {
    Size zero = Size::get(atom.getContext(), 0);
    if (atom.getKind() == AtomKind::Symbol)
      return {zero, extents.lookup(atom.getName()) - 1};
    Size divisor = atom.getRhs();
    if (atom.getKind() == AtomKind::Mod)
      return {zero, divisor - 1};
    auto [low, high] = getBounds(atom.getLhs());
    Size count = divideExactly(high + 1, divisor);
    return {floorDiv(low, divisor),
            count ? count - 1 : floorDiv(high, divisor)};
  });
}

std::optional<bool> IndexSpace::isNonNegative(Size index) {
  auto [low, high] = getBounds(index);
  Size zero = Size::get(index.getContext(), 0);
  if (facts.isLessEqual(zero, low) == true)
    return true;
  if (facts.isLessEqual(zero, high) == false)
    return false;
  return std::nullopt;
}

Size IndexSpace::simplify(Size index) {
  Size result = index.replaceAtoms([&](Atom atom) { return simplify(atom); });
  if (result.getTerms().size() < 2)
    return result;
  Size joined = expandRemainders(result);
  return joined.getTerms().size() < result.getTerms().size() ? joined : result;
}

Size IndexSpace::simplify(Atom atom) {
  if (atom.getKind() == AtomKind::Symbol || !varies(atom))
    return Size::get(atom);
  return memoize(simplified, atom, [&] {
    Division division = divideWithin(simplify(atom.getLhs()), atom.getRhs());
    return atom.getKind() == AtomKind::Mod ? division.remainder
                                           : division.quotient;
  });
}

/// The polynomials' division, if that is also the integers' division.
std::optional<Division> IndexSpace::divideEvenly(Size dividend, Size divisor) {
  Division division = divide(dividend, divisor);
  if (isNonNegative(division.remainder) == true &&
      isNonNegative(divisor - 1 - division.remainder) == true)
    return division;
  return std::nullopt;
}

Division IndexSpace::divideWithin(Size dividend, Size divisor) {
  if (std::optional<Division> division = divideEvenly(dividend, divisor))
    return *division;
  // Low digits do not matter to the quotient: if `c < d`, then `a*d + c` over
  // `b*d` is `a` over `b`.
  for (auto [atom, unit] : decompose(dividend).scales) {
    if (unit.getConstant() && divisor.getConstant())
      unit = Size::get(unit.getContext(),
                       std::gcd(*unit.getConstant(), *divisor.getConstant()));
    Size rest = divideExactly(divisor, unit);
    if (!rest || rest.is(1) || unit.is(1))
      continue;
    if (std::optional<Division> low = divideEvenly(dividend, unit)) {
      Division high = divideWithin(low->quotient, rest);
      return {high.quotient, high.remainder * unit + low->remainder};
    }
  }
  return {floorDiv(dividend, divisor), mod(dividend, divisor)};
}

Size IndexSpace::expandRemainders(Size index) {
  return index.replaceAtoms([&](Atom atom) {
    if (atom.getKind() == AtomKind::Symbol || !varies(atom))
      return Size::get(atom);
    return memoize(expanded, atom, [&] {
      Size dividend = expandRemainders(atom.getLhs());
      Size quotient = floorDiv(dividend, atom.getRhs());
      return atom.getKind() == AtomKind::Mod
                 ? dividend - quotient * atom.getRhs()
                 : quotient;
    });
  });
}

} // namespace fuser::fusion
