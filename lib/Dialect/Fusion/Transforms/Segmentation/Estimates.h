//===- Estimates.h - Rough sizes and costs ----------------------*- C++ -*-===//
//
// One segmentation serves all sizes, so each symbol counts as a typical value.
//
//===----------------------------------------------------------------------===//

#ifndef FUSER_LIB_SEGMENTATION_ESTIMATES_H
#define FUSER_LIB_SEGMENTATION_ESTIMATES_H

#include "fuser/Dialect/Fusion/IR/FusionOps.h"

namespace fuser::fusion::segmentation {

class Estimates {
public:
  explicit Estimates(mlir::Operation *func) : facts(func) {}

  double getTypical(Size size);

  /// A scalar counts as one element of no bytes.
  double getElements(Value value);
  double getBytes(Value value) { return getElements(value) * getWidth(value); }
  static double getWidth(Value value);

  /// GPU instructions for one element of an op's domain.
  static double getInstructions(mlir::Operation *op);

private:
  double getTypical(Atom atom);

  SizeFacts facts;
  llvm::DenseMap<Size, double> sizes;
};

} // namespace fuser::fusion::segmentation

#endif // FUSER_LIB_SEGMENTATION_ESTIMATES_H
