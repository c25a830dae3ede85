//===- HostFlow.h - The dataflow of a host function -------------*- C++ -*-===//

#ifndef FUSER_LIB_DIALECT_HOSTIR_TRANSFORMS_HOSTFLOW_H
#define FUSER_LIB_DIALECT_HOSTIR_TRANSFORMS_HOSTFLOW_H

#include "fuser/Dialect/HostIR/IR/HostIROps.h"
#include "fuser/Runtime/Memory/Dataflow.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace fuser::hostir {

/// Whether this is a function of one block that does not compute tensors.
bool isHostFunction(mlir::func::FuncOp function);

/// The bytes that a buffer covers.
fusion::Size getBytes(BufferType type, fusion::SizeFacts &facts);

/// The dataflow of a function whose lifetimes are valid, as if nothing in it
/// were evicted, and the IR behind each of its numbers.
struct HostFlow {
  /// `isRepeatable` says which launches and products may run again.
  explicit HostFlow(
      mlir::func::FuncOp function,
      llvm::function_ref<bool(mlir::Operation *)> isRepeatable = {});

  memory::Dataflow flow;
  /// By task. The first is null, and the last is the terminator.
  llvm::SmallVector<mlir::Operation *> steps;
  /// By buffer, the value that first stands for it.
  llvm::SmallVector<mlir::Value> buffers;
  /// The buffer of each view, ticket and scalar too. Arguments that may overlap
  /// share one.
  llvm::DenseMap<mlir::Value, memory::BufferId> numbers;
  /// What the buffer of each eviction holds.
  llvm::DenseMap<mlir::Operation *, memory::ContentId> evicted;
};

} // namespace fuser::hostir

#endif // FUSER_LIB_DIALECT_HOSTIR_TRANSFORMS_HOSTFLOW_H
