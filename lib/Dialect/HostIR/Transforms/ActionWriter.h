//===- ActionWriter.h - Write the planner's actions as IR -------*- C++ -*-===//

#ifndef FUSER_LIB_DIALECT_HOSTIR_TRANSFORMS_ACTIONWRITER_H
#define FUSER_LIB_DIALECT_HOSTIR_TRANSFORMS_ACTIONWRITER_H

#include "HostFlow.h"
#include "fuser/Runtime/Memory/Planner.h"

namespace fuser::hostir {

/// Replaces the function's body, which `host` describes. With `asCandidates`
/// each eviction is left to the call, and gets the recipes that it could use.
void writeActions(mlir::func::FuncOp function, const HostFlow &host,
                  llvm::ArrayRef<memory::Action> actions, bool asCandidates);

} // namespace fuser::hostir

#endif // FUSER_LIB_DIALECT_HOSTIR_TRANSFORMS_ACTIONWRITER_H
