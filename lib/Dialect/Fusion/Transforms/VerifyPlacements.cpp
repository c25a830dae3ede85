//===- VerifyPlacements.cpp - Check the placements of all segments --------===//

#include "fuser/Dialect/Fusion/Transforms/Passes.h"
#include "fuser/Schedule/Placement.h"

using namespace mlir;

namespace fuser::fusion {
#define GEN_PASS_DEF_VERIFYPLACEMENTSPASS
#include "fuser/Dialect/Fusion/Transforms/Passes.h.inc"

namespace {
struct VerifyPlacementsPass final
    : impl::VerifyPlacementsPassBase<VerifyPlacementsPass> {
  void runOnOperation() override {
    for (SegmentOp segment : getOperation().getOps<SegmentOp>())
      if (failed(verifyPlacements(*segment.getBody())))
        signalPassFailure();
    markAllAnalysesPreserved();
  }
};
} // namespace
} // namespace fuser::fusion
