//===- Segment.cpp - Group ops into kernels -------------------------------===//

#include "fuser/Dialect/Fusion/IR/Signature.h"
#include "fuser/Dialect/Fusion/Transforms/Passes.h"
#include "fuser/Schedule/Placement.h"

using namespace mlir;

namespace fuser::fusion {
#define GEN_PASS_DEF_SEGMENTPASS
#include "fuser/Dialect/Fusion/Transforms/Passes.h.inc"

/// Makes `op` the only op of a new segment.
static void wrap(Operation *op) {
  OpBuilder builder(op);
  auto segment = SegmentOp::create(builder, op->getLoc(), op->getResultTypes(),
                                   op->getOperands(), /*cuts=*/nullptr);
  op->setAttr(placeName, getDefaultPlacement(op));
  op->replaceAllUsesWith(segment);
  Block *body = builder.createBlock(&segment.getRegion());
  for (OpOperand &use : op->getOpOperands())
    use.set(body->addArgument(use.get().getType(), use.get().getLoc()));
  op->moveBefore(YieldOp::create(builder, op->getLoc(), op->getResults()));
}

namespace {
struct SegmentPass final : impl::SegmentPassBase<SegmentPass> {
  void runOnOperation() override {
    if (failed(verifyProgram(getOperation())))
      return signalPassFailure();
    for (Operation &op : llvm::make_early_inc_range(
             getOperation().front().without_terminator()))
      if (!op.hasTrait<View>() &&
          !isa<CutOp, MatmulOp, CallOp, ItemOp, ScalarOp, SizeOp, SegmentOp>(
              op))
        wrap(&op);
  }
};
} // namespace
} // namespace fuser::fusion
