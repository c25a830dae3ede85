//===- Expander.h - Expand a kernel into elements ---------------*- C++ -*-===//

#ifndef FUSER_LIB_SCHEDULE_EXPANDER_H
#define FUSER_LIB_SCHEDULE_EXPANDER_H

#include "fuser/Schedule/KernelGraph.h"

namespace fuser::fusion {

/// Gives the graph its nodes and sweeps. The kernel's placements must be valid.
mlir::LogicalResult expandElements(KernelGraph &graph);

} // namespace fuser::fusion

#endif // FUSER_LIB_SCHEDULE_EXPANDER_H
