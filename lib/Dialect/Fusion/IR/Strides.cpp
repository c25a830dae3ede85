//===- Strides.cpp - What views do to strides -----------------------------===//

#include "fuser/Dialect/Fusion/IR/Strides.h"

#include "fuser/Dialect/Fusion/IR/Signature.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"

using namespace mlir;

namespace fuser::fusion {

Order getStrideOrder(ArrayRef<Size> shape, ArrayRef<Size> strides) {
  // Of two axes with one stride, the inner one has the extent 1.
  auto magnitude = [&](int64_t axis) {
    if (strides[axis].is(0))
      return std::tuple(SIZE_MAX, INT64_MAX, true, -axis);
    const Term &lead = strides[axis].getTerms().front();
    return std::tuple(lead.factors.size(), std::abs(lead.coefficient),
                      !shape[axis].is(1), -axis);
  };
  Order order = getRowMajor(shape.size());
  llvm::sort(order,
             [&](int64_t a, int64_t b) { return magnitude(a) > magnitude(b); });
  return order;
}

std::optional<Order> getStatedOrder(TensorType type,
                                    DictionaryAttr attributes) {
  if (!attributes)
    return std::nullopt;
  if (auto order = attributes.getAs<DenseI64ArrayAttr>(orderName))
    return Order(order.asArrayRef());
  if (auto strides = attributes.getAs<SizesAttr>(stridesName))
    return getStrideOrder(type.getShape(), strides.getValue());
  return std::nullopt;
}

ArrayRef<int64_t> getOrderHint(Value tensor) {
  auto result = cast<OpResult>(tensor);
  Attribute order = result.getOwner()->getDiscardableAttr(orderName);
  if (auto call = dyn_cast<ExternalOp>(result.getOwner()))
    order = call.getOrdersAttr()
                ? call.getOrdersAttr()[result.getResultNumber()]
                : Attribute();
  return order ? cast<DenseI64ArrayAttr>(order).asArrayRef()
               : ArrayRef<int64_t>();
}

bool placeAlike(ArrayRef<Size> shape, ArrayRef<Size> lhs, ArrayRef<Size> rhs) {
  return llvm::all_of(llvm::seq(shape.size()), [&](size_t axis) {
    return shape[axis].is(1) || lhs[axis] == rhs[axis];
  });
}

bool isDense(ArrayRef<Size> shape, ArrayRef<Size> strides) {
  return placeAlike(shape, strides,
                    getDenseStrides(shape, getStrideOrder(shape, strides)));
}

namespace {
/// Neighbouring axes that step through memory as one.
struct Run {
  Size extent, stride;
};
} // namespace

/// Innermost first.
static SmallVector<Run> getRuns(ArrayRef<Size> shape, ArrayRef<Size> strides) {
  SmallVector<Run> runs;
  for (auto [extent, stride] :
       llvm::zip(llvm::reverse(shape), llvm::reverse(strides))) {
    if (extent.is(1))
      continue;
    if (!runs.empty() && stride == runs.back().stride * runs.back().extent)
      runs.back().extent = runs.back().extent * extent;
    else
      runs.push_back({extent, stride});
  }
  return runs;
}

std::optional<Sizes> getReshapedStrides(ArrayRef<Size> from,
                                        ArrayRef<Size> strides,
                                        ArrayRef<Size> to) {
  if (from == to)
    return Sizes(strides);
  SmallVector<Run> runs = getRuns(from, strides);
  if (runs.empty() || llvm::any_of(from, [](Size size) { return size.is(0); }))
    return getDenseStrides(to);

  // The new axes must fill each run exactly. For the outermost run, the equal
  // numbers of elements see to that.
  Sizes reshaped(to.size());
  const Run *run = runs.begin();
  Size one = Size::get(run->extent.getContext(), 1), filled = one;
  for (size_t axis : llvm::reverse(llvm::seq(to.size()))) {
    reshaped[axis] = run->stride * filled;
    filled = filled * to[axis];
    if (run != &runs.back() && filled == run->extent) {
      ++run;
      filled = one;
    }
  }
  if (run != &runs.back())
    return std::nullopt;
  return reshaped;
}

bool isAlias(Operation *op) {
  return op && (op->hasTrait<View>() || isa<CutOp>(op));
}

std::optional<Sizes> getCutStrides(Operation *op) {
  auto cut = dyn_cast<CutOp>(op);
  if (!cut || !cut.getStrides())
    return std::nullopt;
  return Sizes(*cut.getStrides());
}

DenseMap<Value, Value> getAliasRoots(Block &block) {
  DenseMap<Value, Value> roots;
  for (Operation &op : block)
    if (isAlias(&op))
      roots.try_emplace(op.getResult(0),
                        roots.lookup_or(op.getOperand(0), op.getOperand(0)));
  return roots;
}

std::optional<Sizes> getViewStrides(Operation *alias, ArrayRef<Size> strides) {
  ArrayRef<Size> from = getShape(alias->getOperand(0));
  ArrayRef<Size> to = getShape(alias->getResult(0));
  if (auto transpose = dyn_cast<TransposeOp>(alias))
    return Sizes(applyPermutation(strides, transpose.getPermutation()));
  if (auto slice = dyn_cast<SliceOp>(alias)) {
    Sizes sliced;
    for (auto [stride, step, extent] : llvm::zip(strides, slice.getSteps(), to))
      sliced.push_back(extent.is(1) ? stride : stride * step);
    return sliced;
  }
  if (std::optional<Sizes> stated = getCutStrides(alias))
    return placeAlike(to, strides, *stated) ? stated : std::nullopt;
  auto broadcast = dyn_cast<BroadcastOp>(alias);
  if (!broadcast)
    return getReshapedStrides(from, strides, to);
  Sizes repeated(to.size(), Size::get(alias->getContext(), 0));
  for (auto [dim, extent, stride] :
       llvm::zip(broadcast.getDims(), from, strides))
    if (extent == to[dim])
      repeated[dim] = stride;
  return repeated;
}

std::optional<Sizes> getSourceStrides(Operation *alias,
                                      ArrayRef<Size> strides) {
  if (auto transpose = dyn_cast<TransposeOp>(alias))
    return Sizes(applyPermutation(
        strides, invertPermutationVector(transpose.getPermutation())));
  TensorType source = getTensorType(alias->getOperand(0));
  TensorType view = getTensorType(alias->getResult(0));
  if (isa<SliceOp>(alias) || (isa<BroadcastOp>(alias) &&
                              source.getNumElements() != view.getNumElements()))
    return std::nullopt;
  return getReshapedStrides(view.getShape(), strides, source.getShape());
}

} // namespace fuser::fusion
