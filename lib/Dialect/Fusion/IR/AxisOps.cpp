//===- AxisOps.cpp - Types of reductions, scans and indexing --------------===//

#include "Verification.h"

using namespace mlir;

namespace fuser::fusion {

LogicalResult ReduceOp::inferReturnTypes(MLIRContext *context, OptionalLoc loc,
                                         Adaptor op,
                                         SmallVectorImpl<Type> &types) {
  TensorType input = getTensorType(op.getInput());
  if (failed(verifyAscendingDims(loc, op.getDims(), input.getRank())))
    return failure();
  Sizes kept;
  for (auto [dim, size] : llvm::enumerate(input.getShape()))
    if (!llvm::is_contained(op.getDims(), static_cast<int64_t>(dim)))
      kept.push_back(size);
  return inferTensor(loc, kept,
                     findsPosition(op.getKind()) ? IntegerType::get(context, 64)
                                                 : input.getElementType(),
                     types);
}

LogicalResult ReduceOp::verify() {
  Type element = getInput().getType().getElementType();
  auto require = [&](bool satisfied, StringRef wanted) -> LogicalResult {
    if (satisfied)
      return success();
    return emitOpError("expected ")
           << wanted << " for " << stringifyEnum(getKind()) << ", got "
           << element;
  };
  switch (getKind()) {
  case ReduceKind::Sum:
  case ReduceKind::Prod:
    return require(!element.isInteger(1), "floats or integers");
  case ReduceKind::Any:
  case ReduceKind::All:
    return require(element.isInteger(1), "bools");
  case ReduceKind::Variance:
    return require(isa<FloatType>(element), "floats");
  default:
    return success();
  }
}

LogicalResult CumsumOp::verify() {
  return verifyDim(getLoc(), getDimAttr().getInt(), getType().getRank());
}

LogicalResult GatherOp::inferReturnTypes(MLIRContext *, OptionalLoc loc,
                                         Adaptor op,
                                         SmallVectorImpl<Type> &types) {
  types.push_back(inferGatheredType(loc, getTensorType(op.getInput()),
                                    getTensorType(op.getIndices()),
                                    op.getDimAttr().getInt()));
  return success(types.back() != nullptr);
}

LogicalResult ScatterOp::verify() {
  TensorType expected = inferGatheredType(
      getLoc(), getType(), getIndices().getType(), getDimAttr().getInt());
  if (!expected)
    return failure();
  if (getUpdates().getType() != expected)
    return emitOpError("expected updates of type ")
           << expected << ", got " << getUpdates().getType();
  if (getKind() == ScatterKind::Add && expected.getDType() == DType::Bool)
    return emitOpError("expected floats or integers for add, got bools");
  return success();
}

bool ScatterOp::isAtomic() {
  if (getKind() != ScatterKind::Add || getUnique())
    return false;
  DType dtype = getType().getDType();
  // Integer sums do not depend on their order.
  if (!isFloat(dtype))
    return sizeOf(dtype) >= 4;
  return sizeOf(dtype) >= 2 &&
         getIndices().getType().getRank() == getType().getRank();
}

std::string describeCheck(Operation *op) {
  std::string text = op->getName().getStringRef().str();
  if (auto check = dyn_cast<CheckIndexOp>(op))
    text = check.getOrigin().value_or(text);
  llvm::raw_string_ostream os(text);
  if (auto name = op->getLoc()->findInstanceOf<NameLoc>())
    os << " '" << name.getName().getValue() << "'";
  if (auto file = op->getLoc()->findInstanceOf<FileLineColLoc>())
    os << " at " << file.getFilename().getValue() << ':' << file.getLine()
       << ':' << file.getColumn();
  return text;
}

} // namespace fuser::fusion
