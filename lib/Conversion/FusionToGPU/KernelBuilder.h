//===- KernelBuilder.h - A gpu.func in the making ---------------*- C++ -*-===//

#ifndef FUSER_LIB_CONVERSION_FUSIONTOGPU_KERNELBUILDER_H
#define FUSER_LIB_CONVERSION_FUSIONTOGPU_KERNELBUILDER_H

#include "Reg.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"

namespace fuser::fusion {

/// Builds the body of a kernel, and gives it the parameters and the
/// memory that the body turns out to need.
class KernelBuilder : public mlir::ImplicitLocOpBuilder {
public:
  KernelBuilder(mlir::gpu::GPUModuleOp module, int64_t indexBits,
                int computeCapability);

  /// Ends the body and writes the signature.
  mlir::gpu::GPUFuncOp finish();

  mlir::Type getIndexType() const { return indexType; }
  Reg getIndex(int64_t number);
  /// A size without variables, which the host evaluates.
  Reg getSize(Size size) { return getSize(size, indexType); }
  Reg getSize(Size size, mlir::Type type);
  /// The dividend must not be negative.
  Reg divide(Reg dividend, Size divisor);
  Reg getThread();
  Reg getBlock();
  Reg getPointer(unsigned operand);
  Reg getScalar(unsigned operand, mlir::Type type);
  /// The parameter that has this attribute.
  Reg getParameter(llvm::StringRef name, mlir::Attribute value,
                   mlir::Type type);
  mlir::Type getPointerType();

  /// These return the offset of that many bytes, aligned for any access.
  Size reserveShared(Size bytes) { return shared.reserve(bytes); }
  Size reserveShared(int64_t bytes);
  Size reserveWorkspace(Size bytes) { return workspace.reserve(bytes); }
  /// Later reservations may reuse all shared memory.
  void releaseShared() { shared.used = shared.used * 0; }
  Reg getShared(Size offset);
  Reg getWorkspace(Size offset);
  Reg advance(Value pointer, Reg bytes);

  /// Emits what the blocks of the next pass do. Unless the pass `isOnly`, the
  /// kernel first asks which one it runs.
  void addPass(Size blocks, bool isOnly, llvm::function_ref<void()> body);

  /// Calls `llvm.nvvm.<name>`. `result` may be null.
  Reg callNvvm(const llvm::Twine &name, llvm::ArrayRef<Reg> operands = {},
               mlir::Type result = {});
  void synchronize();

  const int computeCapability;

private:
  struct Arena {
    Size used, size;

    Size reserve(Size bytes);
  };

  mlir::gpu::GPUFuncOp func;
  mlir::Type indexType;
  llvm::MapVector<std::pair<mlir::DictionaryAttr, mlir::Type>, Value>
      parameters;
  Arena shared, workspace;
  Sizes passes;
};

} // namespace fuser::fusion

#endif // FUSER_LIB_CONVERSION_FUSIONTOGPU_KERNELBUILDER_H
