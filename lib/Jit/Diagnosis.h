//===- Diagnosis.h - IR on disk, for finding faults -------------*- C++ -*-===//

#ifndef FUSER_LIB_JIT_DIAGNOSIS_H
#define FUSER_LIB_JIT_DIAGNOSIS_H

#include "fuser/Jit/Function.h"

#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/PassManager.h"

namespace fuser {

/// Applies `FUSER_VERIFY` and `FUSER_DUMP`.
Status readEnvironment(CompileOptions &options);

/// Writes a file on which `fuser-opt --run-reproducer` runs the passes that
/// `build` adds, and names it in the error.
Error addReproducer(Error error, mlir::ModuleOp input,
                    llvm::function_ref<void(mlir::OpPassManager &)> build);

} // namespace fuser

#endif // FUSER_LIB_JIT_DIAGNOSIS_H
