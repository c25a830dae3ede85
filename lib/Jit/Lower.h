//===- Lower.h - From a function to a host program --------------*- C++ -*-===//

#ifndef FUSER_LIB_JIT_LOWER_H
#define FUSER_LIB_JIT_LOWER_H

#include "LayoutClass.h"
#include "fuser/Jit/Function.h"
#include "fuser/Runtime/Program.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace fuser {

struct HostProgram {
  Program program;
  /// In the order of `Program::segments`, and owned by `module`.
  llvm::SmallVector<mlir::func::FuncOp> segments;
  mlir::OwningOpRef<mlir::ModuleOp> module;
};

/// Runs the host pipeline on a copy of `source`, after `specialize`.
Result<HostProgram> lowerToProgram(mlir::func::FuncOp source,
                                   llvm::ArrayRef<unsigned> givenOutputs,
                                   llvm::ArrayRef<ArgumentClass> layouts,
                                   const CompileOptions &options);

} // namespace fuser

#endif // FUSER_LIB_JIT_LOWER_H
