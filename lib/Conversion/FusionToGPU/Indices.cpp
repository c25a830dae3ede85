//===- Indices.cpp - The values of indices at one position ----------------===//

#include "Indices.h"

using namespace mlir;

namespace fuser::fusion {

Reg Indices::getMask(ArrayRef<Size> conditions) {
  Reg mask;
  for (Size condition : conditions)
    mask = both(mask, emit(condition, !lanes.hasUniformSign(condition)).ge(0));
  return mask;
}

Reg Indices::emit(Size index, bool allLanes) {
  LinearForm form = space.decompose(index);
  // What the lanes share is added up first, and so only once.
  llvm::partition(form.scales,
                  [&](auto term) { return lanes.isUniform(term.first); });
  Reg sum = builder.getSize(form.base);
  for (auto [atom, scale] : form.scales) {
    bool negative = scale.getTerms().front().coefficient < 0;
    Reg term =
        emit(atom, allLanes) * builder.getSize(negative ? -scale : scale);
    sum = negative ? sum - term : sum + term;
  }
  return sum;
}

Reg Indices::emit(Atom atom, bool allLanes) {
  if (atom.getKind() == AtomKind::Symbol) {
    Reg value = variables(atom).resize(builder.getIndexType());
    if (!allLanes || !lanes.isRun(Size::get(atom), 1))
      return value;
    Regs steps;
    for (int64_t lane : llvm::seq(lanes.getWidth()))
      steps.push_back(value + lane);
    return Reg::join(steps);
  }

  if (Reg known = quotients.lookup(atom))
    return known;
  Reg dividend = emit(atom.getLhs(), !lanes.isUniform(atom));
  // Below zero, the floor of `a / b` is `~(~a / b)`.
  Reg sign = space.isNonNegative(atom.getLhs()) == true
                 ? dividend.like(0)
                 : dividend.apply<arith::ShRSIOp>(dividend.getBits() - 1);
  Reg quotient = builder.divide(dividend ^ sign, atom.getRhs()) ^ sign;
  return quotients[atom] = quotient;
}

} // namespace fuser::fusion
