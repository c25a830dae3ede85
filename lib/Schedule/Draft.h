//===- Draft.h - A schedule that can still change ---------------*- C++ -*-===//

#ifndef FUSER_LIB_SCHEDULE_DRAFT_H
#define FUSER_LIB_SCHEDULE_DRAFT_H

#include "fuser/Schedule/Scheduler.h"
#include "fuser/Support/DiagnosticCapture.h"

namespace fuser::fusion {

/// Unrolling stops at about this many operations, which bounds compile time.
constexpr int64_t maxUnrolledNodes = 2048;

/// The fields of a `ScheduleAttr`.
struct Draft {
  Axis inner = Axis::Rows;
  int64_t vector = 1;
  int64_t rowThreads = 1, rowUnroll = 1;
  int64_t columnThreads = 1, columnUnroll = 1;
  bool held = false;
  int64_t cluster = 1, split = 0, owners = 1, rowBlocks = 0, stages = 0;
  bool peel = false, exchange = false;
  int64_t occupancy = 0;

  /// Null if the fields do not go together.
  ScheduleAttr get(KernelGraph &graph, bool narrowIndices) const {
    DiagnosticCapture ignored(graph.kernel.getContext());
    return ScheduleAttr::getChecked(
        [&] { return mlir::emitError(graph.kernel.getLoc()); },
        graph.kernel.getContext(), inner, vector, rowThreads, rowUnroll,
        columnThreads, columnUnroll, held, cluster, split, owners, rowBlocks,
        stages, peel, exchange, graph.isOnline, graph.tile, occupancy,
        int64_t{narrowIndices ? 32 : 64});
  }
};

inline bool hasAtMostColumns(KernelGraph &graph, Guards &guards,
                             int64_t limit) {
  return llvm::all_of(graph.columns, [&](const Columns &columns) {
    return guards.isAtMost(columns.count, limit);
  });
}

inline int64_t getBytes(llvm::ArrayRef<const Node *> accesses) {
  int64_t bytes = 0;
  for (const Node *access : accesses)
    bytes += getByteWidth(access->type);
  return bytes;
}

} // namespace fuser::fusion

#endif // FUSER_LIB_SCHEDULE_DRAFT_H
