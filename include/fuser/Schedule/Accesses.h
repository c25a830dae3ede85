//===- Accesses.h - How a kernel can move its tensors -----------*- C++ -*-===//

#ifndef FUSER_SCHEDULE_ACCESSES_H
#define FUSER_SCHEDULE_ACCESSES_H

#include "fuser/Schedule/Lanes.h"

namespace fuser::fusion {

/// The accesses that change along every axis, and so make the traffic.
Nodes getBulkAccesses(KernelGraph &graph);

/// Whether it is such an access, at a position that follows from the row and
/// the column alone.
bool isPlain(KernelGraph &graph, const Node &access);

/// The offsets of an operand's first and last element in memory.
Bounds getSpan(const KernelGraph &graph, unsigned operand);

/// Whether neighbours along the axis are mostly neighbours in memory.
bool isContiguous(KernelGraph &graph, const Node &access, Axis axis);

/// For a kernel with no columns, and with an access that is contiguous in
/// another direction than its elements: a tile whose rows run that way. Or else
/// one whose columns are the parts of a concat, or null.
PlaceAttr findTile(KernelGraph &graph);

/// The offset at which a row starts in the main access, which a schedule can
/// peel to. Null if there is none.
Size findPhase(KernelGraph &graph);
/// Whether rows that are a vector apart have the same phase.
bool isPeriodic(KernelGraph &graph, Size phase);

/// The loads that `stages` bring to shared memory.
Nodes getStagedLoads(KernelGraph &graph, Lanes &lanes, Guards &guards);

/// How an access moves under a schedule that has `exchange`.
struct Exchange {
  /// The tile's lines run along this axis, in vectors of that width.
  Axis axis;
  int64_t vector;
  /// Whether each line ends where the next begins, so that the tile is one run.
  bool isFlat;
  /// The lines before the step's first, into which peeled rows reach back.
  int64_t halo = 0;
  /// Threads read across the lines, each its own vector of them. These elements
  /// after every such group put the threads in different banks.
  int64_t padding = 0;
};
/// Nothing, if the access moves directly.
std::optional<Exchange> planExchange(KernelGraph &graph, ScheduleAttr schedule,
                                     Guards &guards, const Node &access);
int64_t getTileBytes(ScheduleAttr schedule, const Node &access, Exchange how);
/// Whether the access is aligned, and dense with lines along that axis.
bool isFlat(KernelGraph &graph, Guards &guards, const Node &access, Axis axis);

inline Size getExtent(const KernelGraph &graph, const Node &access, Axis axis) {
  return axis == Axis::Rows ? graph.numRows : access.columns->count;
}

inline Axis getOther(Axis axis) {
  return axis == Axis::Rows ? Axis::Columns : Axis::Rows;
}

} // namespace fuser::fusion

#endif // FUSER_SCHEDULE_ACCESSES_H
