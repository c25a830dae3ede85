//===- Placement.h - Where a kernel computes each element -------*- C++ -*-===//
//
// A kernel works on independent rows. Its anchors are the ops that it stores or
// accumulates, and each has a `fusion.place` that splits the anchor's domain
// into the kernel's rows and its own columns.
//
//===----------------------------------------------------------------------===//

#ifndef FUSER_SCHEDULE_PLACEMENT_H
#define FUSER_SCHEDULE_PLACEMENT_H

#include "fuser/Dialect/Fusion/IR/Strides.h"

namespace fuser::fusion {

/// The tensor whose elements an anchor visits: the input of a reduction or a
/// scan, the updates of a scatter, and otherwise the result.
Value getDomain(mlir::Operation *op);

/// The `fusion.place` of an op, or null.
PlaceAttr getPlacement(mlir::Operation *op);

/// The axes of a tensor, from outermost to innermost in memory.
Order getMemoryOrder(Value tensor);

/// The placement of an op that is alone in its kernel. Its factors follow the
/// domain's `fusion.order`.
PlaceAttr getDefaultPlacement(mlir::Operation *op);

/// Whether the op itself dictates its columns, as a reduction, a scan and an
/// ordered scatter do.
bool hasFixedColumns(mlir::Operation *op);

/// Whether those columns leave out the domain's innermost axis in memory.
bool hasInnerRows(mlir::Operation *op);

/// Whether the op is a reduction that can run across the rows of a kernel.
bool canBeTotal(mlir::Operation *op);
/// Whether it is placed so.
bool isTotal(mlir::Operation *op);
/// The most neighbouring columns that can be a group.
constexpr int64_t maxGroupSize = 128;
/// If the op has one result for each group of that many neighbouring columns:
/// as a reduction of just those, or as its placement repeats each element. Or
/// 0.
int64_t getGroupSize(mlir::Operation *op);
/// Places a reduction in wider rows than its own, as one over groups. Null, if
/// it is not over few enough neighbours.
PlaceAttr adoptRowsInGroups(PlaceAttr alone, PlaceAttr rows);
/// A placement whose columns are the groups of this one's. Null, if they do not
/// split that way.
PlaceAttr getGroupsOf(PlaceAttr place, int64_t size);
/// The reverse: all columns of a group have the same element.
PlaceAttr repeatInGroups(PlaceAttr place, int64_t size);

/// Exchanges the rows and the columns.
PlaceAttr transpose(PlaceAttr place);
/// A placement with no rows, as what follows from a total has.
PlaceAttr getColumnsOf(PlaceAttr place);

/// A placement with no columns, which stands for its rows alone.
PlaceAttr getRowsOf(PlaceAttr place);

/// Changes a default placement to have these rows, and the rest of the domain
/// for columns. Null, if the domain cannot be split that way.
PlaceAttr adoptRows(PlaceAttr alone, PlaceAttr rows, bool fixedColumns);

/// Where a kernel has the elements of a value that depends on its reductions or
/// scans. It has them nowhere else, since they cannot be recomputed.
struct Availability {
  /// Each element is known only in its row. Null if the value is unconstrained.
  PlaceAttr place;
  /// Whether it is also known only in its column, as after a scan.
  bool perColumn = false;
  /// Whether it follows from a total, and so is known only after the last row.
  bool afterRows = false;
  /// If set, the columns of `place` count groups of this size, and each element
  /// is known throughout its group.
  int64_t groupSize = 0;

  explicit operator bool() const { return place != nullptr; }

  /// Restricts this to where `other` holds too. False if that is nowhere.
  bool intersect(Availability other);
  /// Whether an anchor that is placed so may read the value.
  bool admits(PlaceAttr anchor) const;
};

/// Checks the placements in the body of a segment or of a kernel's function:
/// each anchor has one that fits its op, all have equally many rows, and each
/// reads reductions and scans only where they are available.
mlir::LogicalResult verifyPlacements(mlir::Block &body);

} // namespace fuser::fusion

#endif // FUSER_SCHEDULE_PLACEMENT_H
