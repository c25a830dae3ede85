//===- Context.h - The JIT, for code that holds MLIR ------------*- C++ -*-===//
//
// Internal to the library: it is no part of Fuser.h.
//
//===----------------------------------------------------------------------===//

#ifndef FUSER_JIT_CONTEXT_H
#define FUSER_JIT_CONTEXT_H

#include "fuser/Jit/Function.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/OwningOpRef.h"

namespace fuser {

/// Adds every dialect that some stage of the pipeline is written in.
void registerDialects(mlir::DialectRegistry &registry);

/// The one context of the process, with all of those loaded. Threads may use it
/// at once, each on IR of its own.
mlir::MLIRContext &jitContext();

/// Verifies a module of that context, and takes its function `options.entry`.
Result<Function> makeFunction(mlir::OwningOpRef<mlir::ModuleOp> module,
                              CompileOptions options);

/// The verified IR of a function, which lives as long and must not be changed.
mlir::func::FuncOp getSource(const Function &function);
const CompileOptions &getOptions(const Function &function);

} // namespace fuser

#endif // FUSER_JIT_CONTEXT_H
