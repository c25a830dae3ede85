//===- KernelReads.cpp - What a kernel may overwrite ----------------------===//
//
// A value is read wherever a result or a reduction is computed from it. Through
// elementwise ops and reshapes that is at the reader's own row-major index, so
// readers with one placement read each element in one thread. Through any other
// op it may be anywhere.
//
// A kernel stores a result after its last load at that placement. But every
// thread of a row loads what has no columns, and only a result with
// `fusion.updates` waits for them all.
//
//===----------------------------------------------------------------------===//

#include "KernelReads.h"

#include "fuser/Schedule/Placement.h"

using namespace mlir;

namespace fuser::fusion {

KernelReads::KernelReads(SegmentOp segment) : body(*segment.getBody()) {
  for (Value value : body.getTerminator()->getOperands())
    addRead(value, getPlacement(value.getDefiningOp()));
  for (Operation &op : llvm::reverse(body.without_terminator())) {
    PlaceAttr own = getPlacement(&op), through;
    hasColumns |= own && !own.getNumColumns().is(1);
    if (isa<ReduceOp>(op))
      through = own;
    else if (op.hasTrait<Elementwise>() || isa<ReshapeOp>(op))
      through = places.lookup(op.getResult(0));
    for (Value operand : op.getOperands())
      addRead(operand, through);
  }
}

void KernelReads::addRead(Value value, PlaceAttr place) {
  PlaceAttr &known = places.try_emplace(value, place).first->second;
  if (known != place)
    known = {};
}

bool KernelReads::mayOverwrite(unsigned operand, unsigned result,
                               bool isTied) const {
  Operation *writer = body.getTerminator()->getOperand(result).getDefiningOp();
  PlaceAttr place = getPlacement(writer);
  // The placement of these describes what they visit, and not what they store.
  if (!place || isa<ReduceOp, ScatterOp>(writer))
    return false;
  if (hasColumns && place.getNumColumns().is(1) && !isTied)
    return false;
  return places.lookup(body.getArgument(operand)) == place;
}

} // namespace fuser::fusion
