//===- BufferLifetimes.h - Who uses each allocation -------------*- C++ -*-===//

#ifndef FUSER_DIALECT_HOSTIR_TRANSFORMS_BUFFERLIFETIMES_H
#define FUSER_DIALECT_HOSTIR_TRANSFORMS_BUFFERLIFETIMES_H

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace fuser::hostir {

/// A buffer that is no view, together with all of its views; or a ticket.
struct Lifetime {
  mlir::Value buffer;
  /// In the order in which they run.
  llvm::SmallVector<mlir::OpOperand *> uses;

  /// Whether the function allocated it or was donated it.
  bool isOwned() const;
  bool isReturned() const;
  /// The first use that hands it to the caller at a suspension, or null.
  mlir::OpOperand *findHandOut() const;
  /// The first use that frees, evicts, restores or releases it, or null.
  mlir::OpOperand *findFree() const;
  /// The first use that writes it, or null.
  mlir::OpOperand *findWrite() const;
};

/// Whether an op stores into that operand.
bool isWrite(mlir::OpOperand &use);

/// The lifetimes of a function of one block, in the order of their definitions.
llvm::SmallVector<Lifetime> findLifetimes(mlir::func::FuncOp function);

/// Reports what `--hostir-verify-lifetimes` rejects.
mlir::LogicalResult verifyLifetimes(mlir::func::FuncOp function);

} // namespace fuser::hostir

#endif // FUSER_DIALECT_HOSTIR_TRANSFORMS_BUFFERLIFETIMES_H
