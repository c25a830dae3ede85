//===- Passes.h - Passes on host functions ----------------------*- C++ -*-===//

#ifndef FUSER_DIALECT_HOSTIR_TRANSFORMS_PASSES_H
#define FUSER_DIALECT_HOSTIR_TRANSFORMS_PASSES_H

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Pass/Pass.h"

namespace fuser::hostir {

// What --hostir-analyze-memory writes: on steps, and on functions.
constexpr llvm::StringLiteral liveName = "hostir.live";
constexpr llvm::StringLiteral peakName = "hostir.peak";
constexpr llvm::StringLiteral floorName = "hostir.floor";

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "fuser/Dialect/HostIR/Transforms/Passes.h.inc"

} // namespace fuser::hostir

#endif // FUSER_DIALECT_HOSTIR_TRANSFORMS_PASSES_H
