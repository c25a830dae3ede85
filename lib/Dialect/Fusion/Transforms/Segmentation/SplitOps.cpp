//===- SplitOps.cpp - Ops that are better off in parts --------------------===//

#include "SplitOps.h"

#include "Estimates.h"
#include "fuser/Dialect/Fusion/IR/Signature.h"
#include "fuser/Schedule/Placement.h"

using namespace mlir;

namespace fuser::fusion::segmentation {

/// Makes a concat the root of a tree, whose parts can be kernels of their own.
static void splitWideConcat(ConcatOp op) {
  constexpr size_t maxInputs = 16;
  OpBuilder builder(op);
  while (op.getInputs().size() > maxInputs) {
    SmallVector<Value> parts;
    for (ValueRange rest = op.getInputs(); !rest.empty();) {
      ValueRange inputs = rest.take_front(maxInputs);
      rest = rest.drop_front(inputs.size());
      auto part = ConcatOp::create(builder, op.getLoc(), inputs, op.getDim());
      part->setDiscardableAttrs(op->getDiscardableAttrDictionary());
      parts.push_back(part);
    }
    op->setOperands(parts);
  }
}

namespace {

using Axes = SmallVector<int64_t>;

/// A group norm in channels-last reduces a few neighbouring channels at each of
/// many positions. Reducing the positions first reads whole lines instead, and
/// leaves little for a second reduction.
class ReductionSplitter {
public:
  explicit ReductionSplitter(func::FuncOp func)
      : estimates(func), builder(func.getLoc(), func.getContext()) {}

  void split(ReduceOp op);

private:
  double count(Value tensor, ArrayRef<int64_t> axes);
  Value reduce(ReduceKind kind, Value tensor, ArrayRef<int64_t> axes);
  Value average(Value tensor, ArrayRef<int64_t> axes);
  /// Gives a result the order that the axes which remain have in `source`.
  Value inherit(Value result, Value source, ArrayRef<int64_t> dropped = {});

  Estimates estimates;
  ImplicitLocOpBuilder builder;
  DenseMap<std::tuple<unsigned, Value, Attribute>, Value> reductions;
};

/// The axis's number once `dropped` are gone.
int64_t renumber(int64_t axis, ArrayRef<int64_t> dropped) {
  return axis -
         llvm::count_if(dropped, [&](int64_t other) { return other < axis; });
}

} // namespace

double ReductionSplitter::count(Value tensor, ArrayRef<int64_t> axes) {
  double elements = 1;
  for (int64_t axis : axes)
    elements *= estimates.getTypical(getShape(tensor)[axis]);
  return elements;
}

Value ReductionSplitter::inherit(Value result, Value source,
                                 ArrayRef<int64_t> dropped) {
  Axes order;
  for (int64_t axis : getMemoryOrder(source))
    if (!llvm::is_contained(dropped, axis))
      order.push_back(renumber(axis, dropped));
  if (!llvm::is_sorted(order))
    result.getDefiningOp()->setAttr(orderName,
                                    builder.getDenseI64ArrayAttr(order));
  return result;
}

Value ReductionSplitter::reduce(ReduceKind kind, Value tensor,
                                ArrayRef<int64_t> axes) {
  Value &result = reductions[{static_cast<unsigned>(kind), tensor,
                              builder.getDenseI64ArrayAttr(axes)}];
  if (!result)
    result =
        inherit(ReduceOp::create(builder, kind, tensor, axes), tensor, axes);
  return result;
}

Value ReductionSplitter::average(Value tensor, ArrayRef<int64_t> axes) {
  Value sums = reduce(ReduceKind::Sum, tensor, axes);
  Size terms = product(builder.getContext(),
                       llvm::map_to_vector(axes, [&](int64_t axis) {
                         return getShape(tensor)[axis];
                       }));
  Value size = SizeOp::create(builder, builder.getI64Type(), terms);
  Value counts = SplatOp::create(builder, sums.getType(), size);
  return inherit(DivOp::create(builder, sums, counts), sums);
}

void ReductionSplitter::split(ReduceOp op) {
  constexpr double minRatio = 64;
  Value input = op.getInput();
  Axes inner, outer(op.getDims());
  for (int64_t axis : llvm::reverse(getMemoryOrder(input))) {
    if (getShape(input)[axis].is(1))
      continue;
    if (!llvm::is_contained(outer, axis))
      break;
    inner.push_back(axis);
    llvm::erase(outer, axis);
  }
  ReduceKind kind = op.getKind();
  if (inner.empty() || findsPosition(kind) ||
      count(input, outer) < minRatio * count(input, inner))
    return;
  for (int64_t &axis : inner)
    axis = renumber(axis, outer);
  llvm::sort(inner);

  builder.setLoc(op.getLoc());
  builder.setInsertionPoint(op);
  // The first reduction must not round.
  Type type = op.getType().getElementType();
  bool isNarrow = isa<FloatType>(type) && type.getIntOrFloatBitWidth() < 32;
  if (isNarrow)
    input =
        inherit(CastOp::create(builder, input, builder.getF32Type()), input);
  Value parts = reduce(kind, input, outer), result;
  if (kind == ReduceKind::Variance) {
    Value within = average(parts, inner);
    Value between = reduce(kind, average(input, outer), inner);
    result = inherit(AddOp::create(builder, within, between), within);
  } else {
    result = ReduceOp::create(builder, kind, parts, inner);
  }
  if (isNarrow)
    result = CastOp::create(builder, result, type);
  result.getDefiningOp()->setDiscardableAttrs(
      op->getDiscardableAttrDictionary());
  op.replaceAllUsesWith(result);
  op.erase();
}

void splitOps(func::FuncOp func) {
  for (ConcatOp concat : func.getOps<ConcatOp>())
    splitWideConcat(concat);
  ReductionSplitter splitter(func);
  for (ReduceOp op : llvm::to_vector(func.getOps<ReduceOp>()))
    splitter.split(op);
}

} // namespace fuser::fusion::segmentation
