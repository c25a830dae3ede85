//===- FusionDialect.h - The Fusion dialect ---------------------*- C++ -*-===//

#ifndef FUSER_DIALECT_FUSION_IR_FUSIONDIALECT_H
#define FUSER_DIALECT_FUSION_IR_FUSIONDIALECT_H

#include "mlir/IR/Dialect.h"
#include "mlir/IR/Value.h"

#include "fuser/Dialect/Fusion/IR/FusionDialect.h.inc"

namespace fuser::fusion {
// In the compiler, a value is MLIR's rather than the runtime's.
using mlir::Value;
} // namespace fuser::fusion

#endif // FUSER_DIALECT_FUSION_IR_FUSIONDIALECT_H
