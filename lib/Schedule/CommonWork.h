//===- CommonWork.h - Concats of related tensors ----------------*- C++ -*-===//

#ifndef FUSER_LIB_SCHEDULE_COMMONWORK_H
#define FUSER_LIB_SCHEDULE_COMMONWORK_H

#include "fuser/Dialect/Fusion/IR/FusionOps.h"

namespace fuser::fusion {

/// Whether the inputs have one shape, read the same arguments of their kernel
/// and share a tensor of their own size, as the halves of a gated unit's
/// gradient do. Then evaluating all of them costs little more than evaluating
/// one.
bool haveCommonWork(ConcatOp concat);

} // namespace fuser::fusion

#endif // FUSER_LIB_SCHEDULE_COMMONWORK_H
