//===- Spares.h - Cheaper ways to one result of a kernel --------*- C++ -*-===//

#ifndef FUSER_LIB_DIALECT_HOSTIR_TRANSFORMS_SPARES_H
#define FUSER_LIB_DIALECT_HOSTIR_TRANSFORMS_SPARES_H

#include "HostFlow.h"

#include "mlir/IR/BuiltinOps.h"

namespace fuser::hostir {

/// Adds spare recipes to host functions, and their kernels to the module.
class SpareWriter {
public:
  explicit SpareWriter(mlir::SymbolTable &symbols) : symbols(symbols) {}

  /// Takes a function that has no recipes yet.
  void addSpares(mlir::func::FuncOp function);
  /// Erases the added kernels that no function launches any more.
  void eraseUnused();

private:
  struct Spare {
    unsigned result;
    mlir::func::FuncOp kernel;
    /// Its arguments, as positions among the launch's inputs and outputs.
    llvm::SmallVector<unsigned> operands;
  };

  llvm::ArrayRef<Spare> getSpares(mlir::func::FuncOp kernel);

  mlir::SymbolTable &symbols;
  /// By kernel.
  llvm::DenseMap<mlir::Operation *, llvm::SmallVector<Spare, 0>> known;
};

} // namespace fuser::hostir

#endif // FUSER_LIB_DIALECT_HOSTIR_TRANSFORMS_SPARES_H
