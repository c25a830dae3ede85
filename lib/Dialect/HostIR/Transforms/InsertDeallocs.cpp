//===- InsertDeallocs.cpp - Free buffers after their last use -------------===//
//
// A view keeps its buffer alive, so lifetimes belong to alias sets:
//
// 1. Group each allocation and argument with its views.
// 2. Skip the groups that the caller owns or receives.
// 3. Free every other group after its last use, or at once if it has none.
//
// A ticket that nothing restores is released in the same way.
//
//===----------------------------------------------------------------------===//

#include "fuser/Dialect/HostIR/IR/HostIROps.h"
#include "fuser/Dialect/HostIR/Transforms/BufferLifetimes.h"
#include "fuser/Dialect/HostIR/Transforms/Passes.h"

using namespace mlir;

namespace fuser::hostir {
#define GEN_PASS_DEF_INSERTDEALLOCSPASS
#include "fuser/Dialect/HostIR/Transforms/Passes.h.inc"

namespace {
struct InsertDeallocsPass final
    : impl::InsertDeallocsPassBase<InsertDeallocsPass> {
  void runOnOperation() override {
    OpBuilder builder(&getContext());
    SmallVector<Lifetime> lifetimes = findLifetimes(getOperation());
    // Backwards, so that deallocs after one op come in the order of definition.
    for (const Lifetime &life : llvm::reverse(lifetimes)) {
      if (!life.isOwned() || life.isReturned() || life.findHandOut() ||
          life.findFree())
        continue;
      if (life.uses.empty())
        builder.setInsertionPointAfterValue(life.buffer);
      else
        builder.setInsertionPointAfter(
            getOperation().front().findAncestorOpInBlock(
                *life.uses.back()->getOwner()));
      if (isa<TicketType>(life.buffer.getType()))
        ReleaseOp::create(builder, life.buffer.getLoc(), life.buffer);
      else
        DeallocOp::create(builder, life.buffer.getLoc(), life.buffer);
    }
  }
};
} // namespace
} // namespace fuser::hostir
