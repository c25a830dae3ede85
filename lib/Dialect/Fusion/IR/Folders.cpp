//===- Folders.cpp - Ops that turn out to do nothing ----------------------===//

#include "fuser/Dialect/Fusion/IR/FusionOps.h"

using namespace mlir;

namespace fuser::fusion {

static OpFoldResult inputIfSameType(Operation *op) {
  Value input = op->getOperand(0);
  return input.getType() == op->getResult(0).getType() ? input : Value();
}

OpFoldResult CastOp::fold(FoldAdaptor) { return inputIfSameType(*this); }
OpFoldResult BroadcastOp::fold(FoldAdaptor) { return inputIfSameType(*this); }
OpFoldResult ReshapeOp::fold(FoldAdaptor) { return inputIfSameType(*this); }

OpFoldResult TransposeOp::fold(FoldAdaptor) {
  return llvm::is_sorted(getPermutation()) ? getInput() : Value();
}

OpFoldResult SliceOp::fold(FoldAdaptor) {
  for (auto [start, step] : llvm::zip(getStarts(), getSteps()))
    if (!start.is(0) || step != 1)
      return {};
  return inputIfSameType(*this);
}

OpFoldResult PadOp::fold(FoldAdaptor) {
  for (Size count : llvm::concat<const Size>(getLow(), getHigh()))
    if (!count.is(0))
      return {};
  return getInput();
}

OpFoldResult ConcatOp::fold(FoldAdaptor) {
  return getInputs().size() == 1 ? getInputs().front() : Value();
}

} // namespace fuser::fusion
