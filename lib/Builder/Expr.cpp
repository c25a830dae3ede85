//===- Expr.cpp - Symbolic sizes, and the types of values -----------------===//

#include "Recorder.h"
#include "fuser/Jit/Context.h"

namespace fuser {

using fusion::Size;

//===----------------------------------------------------------------------===//
// Extent
//===----------------------------------------------------------------------===//

const void *Extent::intern(int64_t constant) {
  return Size::get(&jitContext(), constant).getAsOpaquePointer();
}

std::optional<int64_t> Extent::constant() const {
  return Recorder::getSize(*this).getConstant();
}

Result<int64_t>
Extent::evaluate(const std::map<std::string, int64_t> &symbols) const {
  Size result = Recorder::getSize(*this).substitute([&](mlir::StringAttr name) {
    auto found = symbols.find(name.str());
    return found == symbols.end() ? Size()
                                  : Size::get(&jitContext(), found->second);
  });
  if (std::optional<int64_t> value = result.getConstant())
    return *value;
  return makeError(ErrorKind::InvalidArgument, "expected ", str(),
                   " to become an integer, got ", result.str());
}

std::string Extent::str() const { return Recorder::getSize(*this).str(); }

static Extent combine(Size (*operation)(Size, Size), Extent lhs, Extent rhs) {
  return Recorder::toExtent(
      operation(Recorder::getSize(lhs), Recorder::getSize(rhs)).limit());
}

/// A divisor that is known to be wrong spreads as an overflow does, to the op
/// that reports it.
static Extent checkDivisor(Extent divisor) {
  if (divisor.constant().value_or(1) > 0)
    return divisor;
  return Recorder::toExtent(Size::getOverflow(&jitContext()));
}

Extent operator+(Extent lhs, Extent rhs) {
  return combine(fusion::operator+, lhs, rhs);
}
Extent operator-(Extent lhs, Extent rhs) {
  return combine(fusion::operator-, lhs, rhs);
}
Extent operator*(Extent lhs, Extent rhs) {
  return combine(fusion::operator*, lhs, rhs);
}
Extent operator/(Extent lhs, Extent rhs) {
  return combine(fusion::floorDiv, lhs, checkDivisor(rhs));
}
Extent operator%(Extent lhs, Extent rhs) {
  return combine(fusion::mod, lhs, checkDivisor(rhs));
}
Extent min(Extent lhs, Extent rhs) { return combine(fusion::min, lhs, rhs); }
Extent max(Extent lhs, Extent rhs) { return combine(fusion::max, lhs, rhs); }

//===----------------------------------------------------------------------===//
// Expr
//===----------------------------------------------------------------------===//

bool Expr::isTensor() const {
  const auto *node = std::get_if<Node>(&state);
  return node && node->value && !node->isScalar;
}

DType Expr::dtype() const {
  if (mlir::TypedAttr number = Recorder::getNumber(*this))
    return *fusion::toDType(number.getType());
  mlir::Value value = Recorder::getValue(*this);
  if (!value)
    return std::holds_alternative<Extent>(state) ? DType::I64 : DType::F32;
  auto tensor = llvm::dyn_cast<fusion::TensorType>(value.getType());
  return tensor ? tensor.getDType() : *fusion::toDType(value.getType());
}

Shape Expr::shape() const {
  Shape shape;
  if (isTensor())
    for (Size size : fusion::getShape(Recorder::getValue(*this)))
      shape.push_back(Recorder::toExtent(size));
  return shape;
}

Extent Expr::size(int64_t dim) const {
  Extent result = 1;
  Recorder::record("size", *this, [&](Recorder &) {
    result = shape()[normalizeDim(dim, rank())];
    return Expr();
  });
  return result;
}

Graph Expr::graph() const { return Graph(Recorder::findGraph("graph", *this)); }

} // namespace fuser
