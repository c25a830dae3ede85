//===- Pipeline.h - The order of the passes ---------------------*- C++ -*-===//
//
// Internal to the library: it is no part of Fuser.h.
//
//===----------------------------------------------------------------------===//

#ifndef FUSER_JIT_PIPELINE_H
#define FUSER_JIT_PIPELINE_H

#include "fuser/Dialect/Fusion/Transforms/Passes.h"
#include "fuser/Jit/Function.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/PassManager.h"

namespace fuser {

/// Turns each program of a module into a host function and its segments.
void buildHostPipeline(mlir::OpPassManager &passes, bool reuseInPlace);

/// Turns each segment into PTX, which also goes to the folder `output` if that
/// is given.
void buildKernelPipeline(mlir::OpPassManager &passes,
                         const fusion::SchedulePassOptions &request,
                         int computeCapability, const std::string &output = {});

/// Registers each pass, and `--fuser-pipeline`.
void registerPasses();

/// Runs the passes that `build` adds, verified and observed as `options` say.
/// Their diagnostics become an error of kind `blame`.
Status runPipeline(mlir::ModuleOp module, const CompileOptions &options,
                   ErrorKind blame,
                   llvm::function_ref<void(mlir::OpPassManager &)> build);

/// A new module that holds a public copy of the function.
mlir::OwningOpRef<mlir::ModuleOp> cloneIntoModule(mlir::func::FuncOp function);

/// The text of IR that is known to be valid.
std::string toText(mlir::Operation *op);

} // namespace fuser

#endif // FUSER_JIT_PIPELINE_H
