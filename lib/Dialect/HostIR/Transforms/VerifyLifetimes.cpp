//===- VerifyLifetimes.cpp - Check that buffers are live when used --------===//
//
// For each allocation or argument, together with its views:
//
// 1. If it is freed, the function must own it, the free must name the buffer
//    itself, and nothing may follow.
// 2. If it is not, the caller must own it or receive it.
// 3. If the caller owns it and it is written, it must be a result.
//
//===----------------------------------------------------------------------===//

#include "fuser/Dialect/HostIR/IR/HostIROps.h"
#include "fuser/Dialect/HostIR/Transforms/BufferLifetimes.h"
#include "fuser/Dialect/HostIR/Transforms/Passes.h"

using namespace mlir;

namespace fuser::hostir {
#define GEN_PASS_DEF_VERIFYLIFETIMESPASS
#include "fuser/Dialect/HostIR/Transforms/Passes.h.inc"

namespace {

LogicalResult verifyFree(const Lifetime &life, OpOperand &free) {
  Operation *dealloc = free.getOwner();
  if (free.get() != life.buffer)
    return dealloc->emitOpError("frees a view instead of its buffer");
  if (!life.isOwned())
    return dealloc->emitOpError("frees an argument that is not donated");
  if (life.uses.back() == &free)
    return success();

  OpOperand &late = **std::next(llvm::find(life.uses, &free));
  InFlightDiagnostic error = late.getOwner()->emitOpError();
  if (isa<DeallocOp>(late.getOwner()))
    error << "frees a buffer twice";
  else if (isWrite(late))
    error << "writes operand " << late.getOperandNumber()
          << ", which is not allocated";
  else
    error << "uses operand " << late.getOperandNumber() << " after it is freed";
  error.attachNote(dealloc->getLoc()) << "freed here";
  return error;
}

LogicalResult verifyLifetime(const Lifetime &life) {
  if (OpOperand *free = life.findFree())
    return verifyFree(life, *free);
  if (life.isReturned())
    return success();
  if (life.isOwned())
    return emitError(life.buffer.getLoc(),
                     "this buffer leaks: it is neither freed nor returned");
  if (OpOperand *write = life.findWrite())
    return write->getOwner()->emitOpError(
        "writes an argument that is neither donated nor returned");
  return success();
}

struct VerifyLifetimesPass final
    : impl::VerifyLifetimesPassBase<VerifyLifetimesPass> {
  void runOnOperation() override {
    for (const Lifetime &life : findLifetimes(getOperation()))
      if (failed(verifyLifetime(life)))
        signalPassFailure();
    markAllAnalysesPreserved();
  }
};

} // namespace
} // namespace fuser::hostir
