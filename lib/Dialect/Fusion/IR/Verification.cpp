//===- Verification.cpp - Checks that several ops share -------------------===//

#include "Verification.h"

#include "fuser/Dialect/Fusion/IR/Syntax.h"

using namespace mlir;

namespace fuser::fusion {

LogicalResult verifyDim(OptionalLoc loc, int64_t dim, int64_t rank) {
  if (dim >= 0 && dim < rank)
    return success();
  return emitOptionalError(loc, "expected a dimension of a tensor of rank ",
                           rank, ", got ", dim);
}

LogicalResult verifyAscendingDims(OptionalLoc loc, ArrayRef<int64_t> dims,
                                  int64_t rank) {
  for (int64_t dim : dims)
    if (failed(verifyDim(loc, dim, rank)))
      return failure();
  if (llvm::adjacent_find(dims, std::greater_equal<>()) == dims.end())
    return success();
  return emitOptionalError(loc, "expected ascending dimensions, got [", dims,
                           "]");
}

LogicalResult verifyCount(OptionalLoc loc, StringRef what, size_t count,
                          TensorType type) {
  if (count == type.getShape().size())
    return success();
  return emitOptionalError(loc, "expected ", type.getRank(), " ", what, " for ",
                           toString(type.getShape()), ", got ", count);
}

SmallVector<SizeConstraint> getSizeConstraints(Operation *op) {
  SmallVector<SizeConstraint> constraints;
  if (auto constrained = dyn_cast<ConstrainedOp>(op))
    constrained.getConstraints(constraints);
  if (isa<BroadcastOp, ConstantOp, IotaOp, RandomOp, ReshapeOp, SliceOp,
          SplatOp>(op))
    for (Size size : getShape(op->getResult(0)))
      if (!size.getConstant())
        constraints.push_back({Size::get(op->getContext(), 0),
                               SizeConstraint::LessEqual, size,
                               "a size that is not negative"});
  return constraints;
}

LogicalResult verifySizeConstraints(Operation *op) {
  SizeFacts facts(op);
  for (const SizeConstraint &constraint : getSizeConstraints(op)) {
    if (constraint.lhs.isOverflow() || constraint.rhs.isOverflow())
      return op->emitOpError("expected ")
             << constraint.meaning << ", but the sizes overflow";
    if (facts.holds(constraint) == false)
      return op->emitOpError("expected ") << constraint.meaning << ", but "
                                          << constraint.str() << " is false";
  }
  return success();
}

LogicalResult inferTensor(OptionalLoc loc, ArrayRef<Size> shape,
                          Type elementType, SmallVectorImpl<Type> &types) {
  auto emit = [&] { return loc ? emitError(*loc) : InFlightDiagnostic(); };
  if (failed(TensorType::verify(emit, shape, elementType)))
    return failure();
  types.push_back(TensorType::get(shape, elementType));
  return success();
}

TensorType inferGatheredType(OptionalLoc loc, TensorType input,
                             TensorType indices, int64_t dim) {
  if (failed(verifyDim(loc, dim, input.getRank())))
    return {};
  bool picksSlices = indices.getRank() == 1;
  Sizes shape(input.getShape());
  if (picksSlices || indices.getRank() == input.getRank())
    shape[dim] = indices.getShape()[picksSlices ? 0 : dim];
  SmallVector<Type, 1> types;
  if (picksSlices || indices.getShape() == ArrayRef<Size>(shape))
    (void)inferTensor(loc, shape, input.getElementType(), types);
  else
    (void)emitOptionalError(loc,
                            "expected indices of rank 1, or with the shape ",
                            toString(input.getShape()), " outside dimension ",
                            dim, ", got ", toString(indices.getShape()));
  return types.empty() ? TensorType() : cast<TensorType>(types.front());
}

} // namespace fuser::fusion
