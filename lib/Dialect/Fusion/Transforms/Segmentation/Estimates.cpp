//===- Estimates.cpp - Rough sizes and costs ------------------------------===//

#include "Estimates.h"

#include <cmath>

using namespace mlir;

namespace fuser::fusion::segmentation {

constexpr int64_t typicalSymbol = 4096;
/// Keeps products of up to 32 dimensions finite.
constexpr double largestSize = 1e9;

double Estimates::getTypical(Atom atom) {
  if (atom.getKind() == AtomKind::Overflow)
    return largestSize;
  if (atom.getKind() == AtomKind::Symbol) {
    SymbolAttr symbol = facts.lookup(atom.getName());
    return std::clamp(typicalSymbol, symbol.getMin(), symbol.getMax());
  }
  double lhs = getTypical(atom.getLhs()), rhs = getTypical(atom.getRhs());
  if (atom.getKind() == AtomKind::FloorDiv)
    return lhs / rhs;
  return atom.getKind() == AtomKind::Max ? std::max(lhs, rhs)
                                         : std::min(lhs, rhs);
}

double Estimates::getTypical(Size size) {
  if (double known = sizes.lookup(size))
    return known;
  double sum = 0;
  for (const Term &term : size.getTerms()) {
    double product = term.coefficient;
    for (Atom atom : term.atoms())
      product *= getTypical(atom);
    sum += product;
  }
  return sizes[size] = std::fmin(std::fmax(sum, 1), largestSize);
}

double Estimates::getElements(Value value) {
  double elements = 1;
  if (auto tensor = dyn_cast<TensorType>(value.getType()))
    for (Size size : tensor.getShape())
      elements *= getTypical(size);
  return elements;
}

double Estimates::getWidth(Value value) {
  auto tensor = dyn_cast<TensorType>(value.getType());
  return tensor ? getByteWidth(tensor.getElementType()) : 0;
}

double Estimates::getInstructions(Operation *op) {
  constexpr double simple = 1, approximate = 3, refined = 10, polynomial = 30;
  if (isa<RandomOp>(op))
    return polynomial;
  if (op->hasTrait<View>() || op->getNumOperands() == 0 ||
      isa<CopyOp, SplatOp>(op))
    return 0;
  auto math = dyn_cast<MathOp>(op);
  if (!math)
    return simple;
  if (math.isApprox())
    return approximate;
  if (isa<DivOp, SqrtOp, RsqrtOp, ExpOp, Exp2Op>(op))
    return refined;
  if (isa<AbsOp, NegOp, SignOp, NotOp, CeilOp, FloorOp, TruncOp, RoundOp, AddOp,
          SubOp, MulOp, MinOp, MaxOp, FMinOp, FMaxOp, CopySignOp, AndOp, OrOp,
          XorOp, ShlOp, ShrOp, FmaOp, ClampOp, LerpOp>(op))
    return simple;
  return polynomial;
}

} // namespace fuser::fusion::segmentation
