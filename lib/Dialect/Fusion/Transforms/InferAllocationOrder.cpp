//===- InferAllocationOrder.cpp - Write the inferred orders into the IR ---===//
//
// The analysis looks only at what a tensor is made from. Some uses also need an
// order to do without a copy, and for those the pass departs from it:
//
// 1. A result needs the layout that the signature gives it. One that has none,
//    and is neither a view nor an update, is given its inferred order.
// 2. An operand of a matrix product needs its batch axes outermost, and that
//    of a cut needs the strides that the cut states.
// 3. Walking backward, a need passes through views, and through a scatter to
//    the input that it overwrites. The first need of a tensor wins.
// 4. A computed tensor with no need follows the op that reads it many times
//    through a broadcast, since that op would otherwise read across it.
//
//===----------------------------------------------------------------------===//

#include "fuser/Dialect/Fusion/IR/Signature.h"
#include "fuser/Dialect/Fusion/Transforms/AllocationOrder.h"
#include "fuser/Dialect/Fusion/Transforms/Passes.h"

#include "mlir/Interfaces/FunctionInterfaces.h"

using namespace mlir;

namespace fuser::fusion {
#define GEN_PASS_DEF_INFERALLOCATIONORDERPASS
#include "fuser/Dialect/Fusion/Transforms/Passes.h.inc"

namespace {

/// The order nearest to `order` that a library takes as a batch of matrices.
Order getMatrixOrder(ArrayRef<Size> shape, const Order &order) {
  Order batched = getRowMajor(order.size());
  if (order.size() >= 2 && order.back() == batched.end()[-2])
    std::swap(batched.back(), batched.end()[-2]);
  bool isSame = placeAlike(shape, getDenseStrides(shape, order),
                           getDenseStrides(shape, batched));
  return isSame ? order : batched;
}

class OrderWriter {
public:
  OrderWriter(func::FuncOp func, const AllocationOrder &inferred)
      : func(func), inferred(inferred), builder(func.getContext()) {}

  void annotateResults(func::ReturnOp returnOp) {
    SmallVector<DictionaryAttr> attributes;
    func.getAllResultAttrs(attributes);
    for (auto [position, value] : llvm::enumerate(returnOp.getOperands())) {
      auto type = dyn_cast<TensorType>(value.getType());
      if (!type)
        continue;
      std::optional<Order> order = getStatedOrder(type, attributes[position]);
      if (std::optional<unsigned> argument = getUpdatedArgument(func, position))
        order = inferred.getOrder(func.getArgument(*argument));
      needs.try_emplace(value, order.value_or(inferred.getOrder(value)));

      Operation *source = value.getDefiningOp();
      if (order || !source || isAlias(source) || type.getRank() < 2)
        continue;
      NamedAttrList list(attributes[position]);
      list.set(orderName, builder.getDenseI64ArrayAttr(getOrder(value)));
      attributes[position] = list.getDictionary(builder.getContext());
    }
    func.setAllResultAttrs(attributes);
  }

  /// All users of `op` must have come before.
  void annotate(Operation *op) {
    if (isa<MatmulOp>(op))
      for (Value operand : op->getOperands())
        needs.try_emplace(operand,
                          getMatrixOrder(getShape(operand), getOrder(operand)));
    if (isa<ExternalOp, MatmulOp, SegmentOp>(op) || op->getNumResults() != 1 ||
        !isa<TensorType>(op->getResultTypes().front()))
      return;

    Value result = op->getResult(0);
    if (getCutStrides(op))
      needs[result] = inferred.getOrder(result);
    Order order = getOrder(result);
    if (llvm::is_sorted(order))
      op->removeDiscardableAttr(orderName);
    else
      op->setDiscardableAttr(orderName, builder.getDenseI64ArrayAttr(order));
    if (needs.contains(result))
      passNeed(op, order);
    if (op->hasTrait<Elementwise>())
      for (Value operand : op->getOperands())
        if (auto broadcast = operand.getDefiningOp<BroadcastOp>())
          followReader(broadcast, order);
  }

private:
  Order getOrder(Value tensor) const {
    for (const DenseMap<Value, Order> *orders : {&needs, &wishes})
      if (auto found = orders->find(tensor); found != orders->end())
        return found->second;
    return inferred.getOrder(tensor);
  }

  void followReader(BroadcastOp broadcast, const Order &order) {
    Value source = broadcast.getInput();
    if (getTensorType(source).getNumElements() ==
        broadcast.getType().getNumElements())
      return;
    Order own;
    for (int64_t axis : order)
      if (const int64_t *dim = llvm::find(broadcast.getDims(), axis);
          dim != broadcast.getDims().end())
        own.push_back(dim - broadcast.getDims().begin());
    std::optional<Sizes> strides = getDenseStrides(getShape(source), own);
    while (auto reshape =
               strides ? source.getDefiningOp<ReshapeOp>() : nullptr) {
      strides = getSourceStrides(reshape, *strides);
      source = reshape.getInput();
    }
    Operation *op = source.getDefiningOp();
    ArrayRef<Size> shape = getShape(source);
    if (strides && op && op->hasTrait<Elementwise>() &&
        getOrderHint(source).empty() &&
        !placeAlike(shape, *strides,
                    getDenseStrides(shape, inferred.getOrder(source))))
      wishes.try_emplace(source, getStrideOrder(shape, *strides));
  }

  void passNeed(Operation *op, const Order &order) {
    if (isa<ScatterOp, SliceOp>(op)) {
      needs.try_emplace(op->getOperand(0), order);
    } else if (isAlias(op)) {
      Value input = op->getOperand(0);
      ArrayRef<Size> shape = getShape(input);
      std::optional<Sizes> strides = getSourceStrides(
          op, getDenseStrides(getShape(op->getResult(0)), order));
      if (!strides)
        return;
      Order known = inferred.getOrder(input);
      bool fits = placeAlike(shape, *strides, getDenseStrides(shape, known));
      needs.try_emplace(input, fits ? known : getStrideOrder(shape, *strides));
    }
  }

  func::FuncOp func;
  const AllocationOrder &inferred;
  Builder builder;
  DenseMap<Value, Order> needs, wishes;
};

struct InferAllocationOrderPass final
    : impl::InferAllocationOrderPassBase<InferAllocationOrderPass> {
  void runOnOperation() override {
    func::FuncOp func = getOperation();
    if (isKernel(func) || !func.getBody().hasOneBlock())
      return;
    OrderWriter writer(func, getAnalysis<AllocationOrder>());
    for (Operation &op : llvm::reverse(func.front())) {
      if (auto returnOp = dyn_cast<func::ReturnOp>(op))
        writer.annotateResults(returnOp);
      else
        writer.annotate(&op);
    }
  }
};

} // namespace
} // namespace fuser::fusion
