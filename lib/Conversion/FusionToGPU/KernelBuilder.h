//===- KernelBuilder.h - A gpu.func in the making ---------------*- C++ -*-===//

#ifndef FUSER_LIB_CONVERSION_FUSIONTOGPU_KERNELBUILDER_H
#define FUSER_LIB_CONVERSION_FUSIONTOGPU_KERNELBUILDER_H

#include "Reg.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"

namespace fuser::fusion {

/// Builds the body of a kernel, and gives it the parameters and the shared
/// memory that the body turns out to need.
class KernelBuilder : public mlir::ImplicitLocOpBuilder {
public:
  /// The most words of shared memory that one request may ask for.
  static constexpr int64_t sharedCapacity = 8192;

  KernelBuilder(mlir::gpu::GPUModuleOp module, int64_t indexBits);

  /// Ends the body and writes the signature.
  mlir::gpu::GPUFuncOp finish();

  mlir::Type getIndexType() const { return indexType; }
  Reg getIndex(int64_t number);
  /// A size without variables, which the host evaluates.
  Reg getSize(Size size);
  Reg getPointer(unsigned operand);
  Reg getScalar(unsigned operand, mlir::Type type);
  /// The parameter that has this attribute.
  Reg getParameter(llvm::StringRef name, mlir::Attribute value,
                   mlir::Type type);
  mlir::Type getPointerType();

  /// Finds room for words in shared memory, and returns the first one's
  /// position. No thread still reads what was there before.
  int64_t reserveShared(int64_t words);
  void storeShared(Reg word, Reg position);
  Reg loadShared(Reg position);
  void synchronize();

private:
  mlir::gpu::GPUFuncOp func;
  mlir::Type indexType;
  llvm::MapVector<mlir::DictionaryAttr, Value> parameters;
  mlir::BlockArgument shared;
  int64_t sharedUsed = 0, sharedSize = 0;
};

} // namespace fuser::fusion

#endif // FUSER_LIB_CONVERSION_FUSIONTOGPU_KERNELBUILDER_H
