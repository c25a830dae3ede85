//===- BatchTable.h - A kernel's parameters as a table ----------*- C++ -*-===//

#ifndef FUSER_LIB_TARGET_PTX_BATCHTABLE_H
#define FUSER_LIB_TARGET_PTX_BATCHTABLE_H

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"

namespace fuser {

/// Makes the kernel take a `BatchTable` for that many launches. Each block
/// finds its launch there, and runs as one of that launch's grid.
void readFromTable(mlir::LLVM::LLVMFuncOp kernel, size_t launches);

} // namespace fuser

#endif // FUSER_LIB_TARGET_PTX_BATCHTABLE_H
