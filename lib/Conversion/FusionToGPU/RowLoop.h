//===- RowLoop.h - A block's tiles of rows ----------------------*- C++ -*-===//

#ifndef FUSER_LIB_CONVERSION_FUSIONTOGPU_ROWLOOP_H
#define FUSER_LIB_CONVERSION_FUSIONTOGPU_ROWLOOP_H

#include "Sweeper.h"

namespace fuser::fusion {

/// Emits `body` for each of the block's tiles of rows, with the sweeper at that
/// tile and its copies under way.
void forEachRowTile(Sweeper &sweeper, llvm::function_ref<void()> body);

} // namespace fuser::fusion

#endif // FUSER_LIB_CONVERSION_FUSIONTOGPU_ROWLOOP_H
