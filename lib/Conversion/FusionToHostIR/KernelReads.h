//===- KernelReads.h - What a kernel may overwrite --------------*- C++ -*-===//

#ifndef FUSER_LIB_CONVERSION_FUSIONTOHOSTIR_KERNELREADS_H
#define FUSER_LIB_CONVERSION_FUSIONTOHOSTIR_KERNELREADS_H

#include "fuser/Dialect/Fusion/IR/FusionOps.h"

namespace fuser::fusion {

/// Where the threads of a segment read each of its operands.
class KernelReads {
public:
  explicit KernelReads(SegmentOp segment);

  /// Whether the result can be stored over the operand, element for element in
  /// row-major order. `isTied` says that `fusion.updates` will tell the kernel.
  bool mayOverwrite(unsigned operand, unsigned result, bool isTied) const;

private:
  void addRead(Value value, PlaceAttr place);

  mlir::Block &body;
  /// The placement at which all readers of a value read it, or null.
  llvm::DenseMap<Value, PlaceAttr> places;
  bool hasColumns = false;
};

} // namespace fuser::fusion

#endif // FUSER_LIB_CONVERSION_FUSIONTOHOSTIR_KERNELREADS_H
