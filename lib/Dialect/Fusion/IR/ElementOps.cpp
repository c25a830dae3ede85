//===- ElementOps.cpp - Verifiers of casts and sources --------------------===//

#include "Verification.h"
#include "fuser/Dialect/Fusion/IR/Syntax.h"

using namespace mlir;

namespace fuser::fusion {

LogicalResult CastOp::verify() {
  if (getShape(getInput()) == getType().getShape())
    return success();
  return emitOpError("expected a result of the input's shape ")
         << toString(getShape(getInput())) << ", got "
         << toString(getType().getShape());
}

LogicalResult SizeOp::verify() {
  if (getValue().isOverflow())
    return emitOpError("size overflows 64 bits or has too many terms");
  return success();
}

LogicalResult IotaOp::verify() {
  return verifyDim(getLoc(), getDimAttr().getInt(), getType().getRank());
}

} // namespace fuser::fusion
