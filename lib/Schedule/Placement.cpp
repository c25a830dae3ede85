//===- Placement.cpp - Where a kernel computes each element ---------------===//

#include "fuser/Schedule/Placement.h"

#include "fuser/Dialect/Fusion/IR/Signature.h"

using namespace mlir;

namespace fuser::fusion {

Value getDomain(Operation *op) {
  if (auto scatter = dyn_cast<ScatterOp>(op))
    return scatter.getUpdates();
  return isa<ReduceOp, CumsumOp>(op) ? op->getOperand(0) : op->getResult(0);
}

PlaceAttr getPlacement(Operation *op) {
  return dyn_cast_or_null<PlaceAttr>(op->getDiscardableAttr(placeName));
}

/// The axes of a tensor, from outermost to innermost in memory.
static SmallVector<int64_t> getMemoryOrder(Value tensor) {
  Attribute order;
  if (auto call = tensor.getDefiningOp<CallOp>(); call && call.getOrders())
    order = call.getOrdersAttr()[cast<OpResult>(tensor).getResultNumber()];
  else if (Operation *op = tensor.getDefiningOp())
    order = op->getDiscardableAttr(orderName);
  else if (auto func =
               dyn_cast<func::FuncOp>(tensor.getParentBlock()->getParentOp()))
    order =
        func.getArgAttr(cast<BlockArgument>(tensor).getArgNumber(), orderName);
  if (order)
    return llvm::to_vector(cast<DenseI64ArrayAttr>(order).asArrayRef());
  return llvm::to_vector(llvm::seq(getTensorType(tensor).getRank()));
}

/// The axes of an anchor's domain that must be its columns, ascending.
static SmallVector<int64_t> getColumnAxes(Operation *op) {
  if (auto reduce = dyn_cast<ReduceOp>(op))
    return llvm::to_vector(reduce.getDims());
  if (auto scan = dyn_cast<CumsumOp>(op))
    return {static_cast<int64_t>(scan.getDim())};
  if (auto scatter = dyn_cast<ScatterOp>(op); scatter && scatter.isOrdered())
    return {static_cast<int64_t>(scatter.getDim())};
  return {};
}

static SmallVector<FactorAttr> getFactors(ArrayRef<Size> shape,
                                          ArrayRef<int64_t> axes) {
  Sizes strides = getDenseStrides(shape);
  SmallVector<FactorAttr> factors;
  for (int64_t axis : axes) {
    Size extent = shape[axis], stride = strides[axis];
    if (extent.is(1))
      continue;
    if (!factors.empty() && factors.back().getStride() == extent * stride)
      extent = extent * factors.pop_back_val().getExtent();
    factors.push_back(FactorAttr::get(extent.getContext(), extent, stride));
  }
  return factors;
}

PlaceAttr getDefaultPlacement(Operation *op) {
  Value domain = getDomain(op);
  SmallVector<int64_t> rows, columns, columnAxes = getColumnAxes(op);
  for (int64_t axis : getMemoryOrder(domain))
    (llvm::is_contained(columnAxes, axis) ? columns : rows).push_back(axis);
  return PlaceAttr::get(op->getContext(), getFactors(getShape(domain), rows),
                        getFactors(getShape(domain), columns));
}

} // namespace fuser::fusion
