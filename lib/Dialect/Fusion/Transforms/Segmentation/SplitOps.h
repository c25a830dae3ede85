//===- SplitOps.h - Ops that are better off in parts ------------*- C++ -*-===//

#ifndef FUSER_LIB_SEGMENTATION_SPLITOPS_H
#define FUSER_LIB_SEGMENTATION_SPLITOPS_H

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace fuser::fusion::segmentation {

/// Splits very wide concatenations, and reductions that would read short runs.
void splitOps(mlir::func::FuncOp func);

} // namespace fuser::fusion::segmentation

#endif // FUSER_LIB_SEGMENTATION_SPLITOPS_H
