//===- Placement.h - Where a kernel computes each element -------*- C++ -*-===//
//
// A kernel works on independent rows. Its anchors are the ops that it stores or
// accumulates, and each has a `fusion.place` that splits the anchor's domain
// into the kernel's rows and its own columns.
//
//===----------------------------------------------------------------------===//

#ifndef FUSER_SCHEDULE_PLACEMENT_H
#define FUSER_SCHEDULE_PLACEMENT_H

#include "fuser/Dialect/Fusion/IR/FusionOps.h"

namespace fuser::fusion {

/// The tensor whose elements an anchor visits: the input of a reduction or a
/// scan, the updates of a scatter, and otherwise the result.
Value getDomain(mlir::Operation *op);

/// The `fusion.place` of an op, or null.
PlaceAttr getPlacement(mlir::Operation *op);

/// The placement of an op that is alone in its kernel. Its factors follow the
/// domain's `fusion.order`.
PlaceAttr getDefaultPlacement(mlir::Operation *op);

} // namespace fuser::fusion

#endif // FUSER_SCHEDULE_PLACEMENT_H
