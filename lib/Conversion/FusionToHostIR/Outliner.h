//===- Outliner.h - From segments to kernel functions -----------*- C++ -*-===//

#ifndef FUSER_LIB_CONVERSION_FUSIONTOHOSTIR_OUTLINER_H
#define FUSER_LIB_CONVERSION_FUSIONTOHOSTIR_OUTLINER_H

#include "fuser/Dialect/HostIR/IR/HostIROps.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/IR/BuiltinOps.h"

namespace fuser::fusion {

struct KernelOperands {
  llvm::SmallVector<Value> inputs, outputs;
  /// For each output, the input that it updates.
  llvm::SmallVector<std::optional<unsigned>> updated;
};

/// Adds kernel functions to a module, each distinct one once.
class Outliner {
public:
  explicit Outliner(mlir::ModuleOp module) : table(module) {}

  /// Moves the ops of `body`, which ends in `fusion.yield`, to a kernel
  /// function, and launches that.
  void launch(mlir::OpBuilder &builder, mlir::Location loc, mlir::Block &body,
              const KernelOperands &operands);

  /// Launches a copy between buffers with equally many elements.
  void launchCopy(mlir::OpBuilder &builder, mlir::Location loc, Value source,
                  Value target);

  /// Returns an equal kernel that the module has, or else adds this one.
  mlir::func::FuncOp share(mlir::OwningOpRef<mlir::func::FuncOp> kernel);
  mlir::func::FuncOp lookup(hostir::LaunchOp launch) const {
    return table.lookup<mlir::func::FuncOp>(launch.getSegment());
  }
  /// Removes the kernels that it has added and that nothing launches.
  void eraseUnused();

private:
  mlir::SymbolTable table;
  llvm::DenseMap<llvm::hash_code, llvm::SmallVector<mlir::func::FuncOp, 1>>
      kernels;
  unsigned numKernels = 0;
};

} // namespace fuser::fusion

#endif // FUSER_LIB_CONVERSION_FUSIONTOHOSTIR_OUTLINER_H
