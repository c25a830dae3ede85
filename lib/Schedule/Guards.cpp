//===- Guards.cpp - What a kernel may assume of its sizes -----------------===//

#include "fuser/Schedule/Guards.h"

#include "fuser/Dialect/Fusion/IR/Signature.h"

using namespace mlir;

namespace fuser::fusion {

static Interval intersect(Interval a, Interval b) {
  return {std::max(a.min, b.min), std::min(a.max, b.max)};
}

/// The symbol and the constant of a size of the form `symbol mod constant`.
static std::optional<std::pair<StringAttr, int64_t>> matchResidue(Size size) {
  Atom residue = size.getAtom();
  if (!residue || residue.getKind() != AtomKind::Mod)
    return std::nullopt;
  Atom symbol = residue.getLhs().getAtom();
  std::optional<int64_t> modulus = residue.getRhs().getConstant();
  if (!symbol || symbol.getKind() != AtomKind::Symbol || !modulus)
    return std::nullopt;
  return std::pair(symbol.getName(), *modulus);
}

Guards::Guards(Operation *kernel, Example example)
    : declared(kernel), example(std::move(example)) {
  if (auto guards = kernel->getAttrOfType<ArrayAttr>(guardsName))
    for (RangeAttr guard : guards.getAsRange<RangeAttr>())
      assume(guard.getSize(), {guard.getMin(), guard.getMax()});
}

bool Guards::isAtMost(Size size, int64_t limit) {
  Interval known = getRange(size);
  if (known.max <= limit || known.min > limit)
    return known.max <= limit;
  std::optional<int64_t> value = evaluate(size);
  if (!value)
    return false;
  assume(size,
         *value <= limit ? Interval{.max = limit} : Interval{.min = limit + 1});
  return *value <= limit;
}

bool Guards::isMultiple(Size size, int64_t factor) {
  Size scaled = size.substitute([&](StringAttr name) {
    return Size::getSymbol(size.getContext(), name) *
           divisors.lookup_or(name, 1);
  });
  if (declared.getDivisor(size) % factor == 0 || mod(scaled, factor).is(0))
    return true;
  // The normal form of `2*d mod 8` is `2*(d mod 4)`: ask about `d mod 4`.
  Size residue = mod(size, factor);
  if (residue.getTerms().size() == 1 && !residue.getConstant())
    residue = divideExactly(
        residue,
        Size::get(size.getContext(), residue.getTerms().front().coefficient));
  return isAtMost(residue, 0);
}

Interval Guards::getRange(Size size) {
  return intersect(declared.getRange(size), ranges.lookup(size));
}

void Guards::assume(Size size, Interval range) {
  Interval known = getRange(size);
  if (range.min <= known.min && known.max <= range.max)
    return;
  range = ranges[size] = intersect(known, range);
  if (auto residue = matchResidue(size); residue && range.max == 0) {
    int64_t &divisor = divisors[residue->first];
    divisor = std::max(divisor, residue->second);
  }
}

ArrayAttr Guards::getAttr(MLIRContext *context) const {
  SmallVector<Attribute> guards;
  for (auto [size, range] : ranges)
    guards.push_back(RangeAttr::get(context, size, range.min, range.max));
  return ArrayAttr::get(context, guards);
}

std::optional<int64_t> Guards::evaluate(Size size) const {
  return size
      .substitute([&](StringAttr name) {
        auto found = example.find(name);
        return found == example.end()
                   ? Size()
                   : Size::get(size.getContext(), found->second);
      })
      .getConstant();
}

} // namespace fuser::fusion
