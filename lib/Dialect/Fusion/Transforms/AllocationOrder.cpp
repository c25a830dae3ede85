//===- AllocationOrder.cpp - The order of each tensor's axes --------------===//
//
// One walk carries orders from the arguments forward. Beside its order, each
// tensor has a set of full axes, along which its elements differ. Where
// operands disagree, the one with the most full axes wins, since reading it
// across its order would cost the most.
//
//===----------------------------------------------------------------------===//

#include "fuser/Dialect/Fusion/Transforms/AllocationOrder.h"

#include "fuser/Dialect/Fusion/IR/Signature.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"

using namespace mlir;

namespace fuser::fusion {

constexpr uint32_t allAxes = UINT32_MAX;
static_assert(TensorType::maxRank <= 32, "a set of axes is 32 bits");

static Order getRowMajor(Value tensor) {
  return getRowMajor(getShape(tensor).size());
}

static uint32_t getAxesWhere(size_t rank, function_ref<bool(size_t)> holds) {
  uint32_t axes = 0;
  for (size_t axis : llvm::seq(rank))
    axes |= static_cast<uint32_t>(holds(axis)) << axis;
  return axes;
}

AllocationOrder::AllocationOrder(func::FuncOp func) {
  for (auto [position, argument] : llvm::enumerate(func.getArguments())) {
    auto type = dyn_cast<TensorType>(argument.getType());
    if (!type)
      continue;
    Sizes strides = getArgumentStrides(func, position);
    assign(argument, {getStatedOrder(type, func.getArgAttrDict(position))
                          .value_or(getRowMajor(argument)),
                      getAxesWhere(strides.size(), [&](size_t axis) {
                        return !strides[axis].is(0);
                      })});
  }
  for (Operation &op : func.getOps())
    visit(&op);
}

Order AllocationOrder::getOrder(Value tensor) const {
  const Layout *layout = lookup(tensor);
  return layout ? layout->order : getRowMajor(tensor);
}

const AllocationOrder::Layout *AllocationOrder::lookup(Value value) const {
  return layouts.lookup(value);
}

void AllocationOrder::assign(Value tensor, Layout layout) {
  ArrayRef<Size> shape = getShape(tensor);
  // A tensor of rank 0 is as good as a scalar.
  if (shape.empty())
    return;
  layout.fullAxes &= getAxesWhere(
      shape.size(), [&](size_t axis) { return !shape[axis].is(1); });
  layouts[tensor] = &*distinct.insert(std::move(layout)).first;
}

void AllocationOrder::visit(Operation *op) {
  for (Value result : op->getResults()) {
    if (!isa<TensorType>(result.getType()))
      continue;
    if (std::optional<Sizes> strides = getCutStrides(op))
      assign(result, {getStrideOrder(getShape(result), *strides), allAxes});
    else if (ArrayRef<int64_t> hint = getOrderHint(result); !hint.empty())
      assign(result, {Order(hint), allAxes});
    else if (isa<ExternalOp, MatmulOp, SegmentOp>(op))
      assign(result, {getRowMajor(result), allAxes});
    else if (std::optional<Layout> layout = infer(op))
      assign(result, std::move(*layout));
  }
}

std::optional<AllocationOrder::Layout>
AllocationOrder::infer(Operation *op) const {
  auto reduce = dyn_cast<ReduceOp>(op);
  if (!reduce && !op->hasTrait<View>())
    return inferFromOperands(op);
  const Layout *input = lookup(op->getOperand(0));
  if (!input)
    return std::nullopt;
  return reduce ? inferReduce(reduce, *input) : inferView(op, *input);
}

std::optional<AllocationOrder::Layout>
AllocationOrder::inferFromOperands(Operation *op) const {
  size_t rank = getShape(op->getResult(0)).size();
  const Layout *best = nullptr;
  uint32_t fullAxes = op->hasTrait<Elementwise>() ? 0 : allAxes;
  for (Value operand : op->getOperands()) {
    const Layout *layout = lookup(operand);
    if (!layout || layout->order.size() != rank)
      continue;
    fullAxes |= layout->fullAxes;
    if (!best ||
        llvm::popcount(layout->fullAxes) > llvm::popcount(best->fullAxes))
      best = layout;
  }
  if (!best)
    return std::nullopt;
  return Layout{best->order, fullAxes};
}

/// The axis that a view makes of each axis of its input, or -1 for one that it
/// drops. Nothing for a reshape that does more than add or drop unit axes.
static std::optional<Order> mapAxes(Operation *view) {
  if (auto broadcast = dyn_cast<BroadcastOp>(view))
    return Order(broadcast.getDims());
  if (auto transpose = dyn_cast<TransposeOp>(view))
    return Order(invertPermutationVector(transpose.getPermutation()));
  if (isa<SliceOp>(view))
    return getRowMajor(view->getOperand(0));

  ArrayRef<Size> to = getShape(view->getResult(0));
  Order axes;
  size_t next = 0;
  for (Size extent : getShape(view->getOperand(0))) {
    while (next < to.size() && to[next] != extent && to[next].is(1))
      ++next;
    bool kept = next < to.size() && to[next] == extent;
    if (!kept && !extent.is(1))
      return std::nullopt;
    axes.push_back(kept ? static_cast<int64_t>(next++) : -1);
  }
  return axes;
}

/// New axes go outermost, and the others keep their relative order.
static Order renumber(ArrayRef<int64_t> order, ArrayRef<int64_t> axes,
                      int64_t rank) {
  Order renumbered;
  for (int64_t axis : llvm::seq(rank))
    if (!llvm::is_contained(axes, axis))
      renumbered.push_back(axis);
  for (int64_t axis : order)
    if (axes[axis] >= 0)
      renumbered.push_back(axes[axis]);
  return renumbered;
}

static uint32_t renumber(uint32_t set, ArrayRef<int64_t> axes) {
  uint32_t renumbered = 0;
  for (auto [from, to] : llvm::enumerate(axes))
    if (to >= 0)
      renumbered |= (set >> from & 1) << to;
  return renumbered;
}

AllocationOrder::Layout AllocationOrder::inferView(Operation *op,
                                                   const Layout &input) {
  Value result = op->getResult(0);
  std::optional<Order> axes = mapAxes(op);
  uint32_t fullAxes = axes ? renumber(input.fullAxes, *axes) : allAxes;
  if (isa<ReshapeOp>(op) && llvm::is_sorted(input.order))
    return {getRowMajor(result), fullAxes};
  if (axes)
    return {renumber(input.order, *axes, getTensorType(result).getRank()),
            fullAxes};
  std::optional<Sizes> strides = getViewStrides(
      op, getDenseStrides(getShape(op->getOperand(0)), input.order));
  return {strides ? getStrideOrder(getShape(result), *strides)
                  : getRowMajor(result),
          fullAxes};
}

AllocationOrder::Layout AllocationOrder::inferReduce(ReduceOp op,
                                                     const Layout &input) {
  Order axes;
  int64_t kept = 0;
  for (int64_t axis : llvm::seq<int64_t>(input.order.size()))
    axes.push_back(llvm::is_contained(op.getDims(), axis) ? -1 : kept++);
  return {renumber(input.order, axes, kept), renumber(input.fullAxes, axes)};
}

} // namespace fuser::fusion
