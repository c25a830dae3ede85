//===- Sweeps.h - The walks over a kernel's columns -------------*- C++ -*-===//

#ifndef FUSER_LIB_SCHEDULE_SWEEPS_H
#define FUSER_LIB_SCHEDULE_SWEEPS_H

#include "fuser/Schedule/KernelGraph.h"

namespace fuser::fusion {

/// A `Reduce` or a `Total`, and the columns of its input.
struct Reduction {
  const Node *node;
  const Columns *columns;
};

/// Groups the reductions and stores into sweeps, in the order that they run.
void findSweeps(KernelGraph &graph, llvm::ArrayRef<Reduction> reductions,
                llvm::ArrayRef<const Node *> stores);

} // namespace fuser::fusion

#endif // FUSER_LIB_SCHEDULE_SWEEPS_H
