//===- Passes.h - Passes on the Fusion dialect ------------------*- C++ -*-===//

#ifndef FUSER_DIALECT_FUSION_TRANSFORMS_PASSES_H
#define FUSER_DIALECT_FUSION_TRANSFORMS_PASSES_H

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Pass/Pass.h"

namespace fuser::fusion {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "fuser/Dialect/Fusion/Transforms/Passes.h.inc"

} // namespace fuser::fusion

#endif // FUSER_DIALECT_FUSION_TRANSFORMS_PASSES_H
