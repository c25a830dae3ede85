//===- Batching.h - Updates of many tensors in one launch -------*- C++ -*-===//

#ifndef FUSER_LIB_CONVERSION_FUSIONTOHOSTIR_BATCHING_H
#define FUSER_LIB_CONVERSION_FUSIONTOHOSTIR_BATCHING_H

#include "Outliner.h"

namespace fuser::fusion {

/// Where a host function updates many arguments alike, as an optimizer does,
/// makes those launches neighbours, of one kernel that has `fusion.batch`.
void batchUpdates(mlir::func::FuncOp host, Outliner &outliner);

} // namespace fuser::fusion

#endif // FUSER_LIB_CONVERSION_FUSIONTOHOSTIR_BATCHING_H
