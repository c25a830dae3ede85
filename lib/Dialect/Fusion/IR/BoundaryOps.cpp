//===- BoundaryOps.cpp - Types of the ops at the edges of kernels ---------===//

#include "Verification.h"
#include "fuser/Dialect/Fusion/IR/Signature.h"
#include "fuser/Dialect/Fusion/IR/Syntax.h"

using namespace mlir;

namespace fuser::fusion {

LogicalResult CutOp::verify() {
  std::optional<ArrayRef<Size>> strides = getStrides();
  if (!strides)
    return success();
  if (failed(verifyCount(getLoc(), "strides", strides->size(), getType())))
    return failure();
  if (repeatsElements(getType().getShape(), *strides))
    return emitOpError("expected strides that keep the elements apart, got ")
           << toString(*strides);
  return success();
}

LogicalResult MatmulOp::inferReturnTypes(MLIRContext *, OptionalLoc loc,
                                         Adaptor op,
                                         SmallVectorImpl<Type> &types) {
  TensorType lhs = getTensorType(op.getLhs());
  Type element = lhs.getElementType();
  for (Value operand : op.getOperands())
    if (Type other = getTensorType(operand).getElementType(); other != element)
      return emitOptionalError(loc,
                               "expected operands of one element type, got ",
                               element, " and ", other);
  if (sizeOf(lhs.getDType()) < 2)
    return emitOptionalError(loc, "expected f16, bf16, f32 or f64, got ",
                             element);

  ArrayRef<Size> left = lhs.getShape(), right = getShape(op.getRhs());
  if (left.size() < 2 || right.size() < 2 ||
      left.back() != right[right.size() - 2] ||
      (right.size() > 2 && left.drop_back(2) != right.drop_back(2)))
    return emitOptionalError(loc,
                             "expected [batch..., m, k] times [batch..., k, n] "
                             "or [k, n], got ",
                             toString(left), " times ", toString(right));
  if (op.getBias() && getShape(op.getBias()) != right.take_back())
    return emitOptionalError(loc, "expected a bias of ",
                             toString(right.take_back()), ", got ",
                             toString(getShape(op.getBias())));
  Sizes shape(left);
  shape.back() = right.back();
  return inferTensor(loc, shape, element, types);
}

LogicalResult verifyExternalOp(Operation *op) {
  ArrayAttr orders = cast<ExternalOp>(op).getOrdersAttr();
  if (!orders)
    return success();
  if (orders.size() != op->getNumResults())
    return op->emitOpError("expected an order for each of ")
           << op->getNumResults() << " results, got " << orders.size();
  for (auto [order, type] : llvm::zip(orders.getAsRange<DenseI64ArrayAttr>(),
                                      op->getResultTypes())) {
    auto tensor = dyn_cast<TensorType>(type);
    if (failed(verifyOrder([&] { return op->emitOpError(); }, order,
                           tensor ? tensor.getRank() : 0)))
      return failure();
  }
  return success();
}

LogicalResult ItemOp::inferReturnTypes(MLIRContext *, OptionalLoc loc,
                                       Adaptor op,
                                       SmallVectorImpl<Type> &types) {
  TensorType input = getTensorType(op.getInput());
  if (input.getRank() != 0)
    return emitOptionalError(loc, "expected a tensor of rank 0, got ",
                             toString(input.getShape()));
  types.push_back(getScalarType(input.getElementType()));
  return success();
}

LogicalResult SegmentOp::verifyRegions() {
  Block &body = *getBody();
  if (body.getArgumentTypes() != getOperandTypes())
    return emitOpError("expected block arguments of the operands' types (")
           << getOperandTypes() << "), got (" << body.getArgumentTypes() << ")";
  auto yield = dyn_cast<YieldOp>(body.back());
  if (!yield)
    return emitOpError("expected to end with fusion.yield");
  if (yield.getOperandTypes() != getResultTypes())
    return yield.emitOpError("expected the segment's result types (")
           << getResultTypes() << "), got (" << yield.getOperandTypes() << ")";
  for (auto [position, value] : llvm::enumerate(yield.getValues()))
    if (isa<BlockArgument>(value))
      return yield.emitOpError("expected an op to define value ")
             << position << ", got a block argument";
  for (Operation &op : body)
    if (isStep(&op))
      return op.emitOpError("cannot be part of a kernel");
  return success();
}

} // namespace fuser::fusion
