//===- Sweeps.h - The walks over a kernel's columns -------------*- C++ -*-===//

#ifndef FUSER_LIB_SCHEDULE_SWEEPS_H
#define FUSER_LIB_SCHEDULE_SWEEPS_H

#include "fuser/Schedule/KernelGraph.h"

namespace fuser::fusion {

/// A `Reduce` node, and the columns that it combines.
struct Reduction {
  const Node *node;
  const Columns *columns;
};

/// Groups the reductions and stores into sweeps, in the order that they run.
llvm::SmallVector<Sweep> findSweeps(const KernelGraph &graph,
                                    llvm::ArrayRef<Reduction> reductions,
                                    llvm::ArrayRef<const Node *> stores);

} // namespace fuser::fusion

#endif // FUSER_LIB_SCHEDULE_SWEEPS_H
