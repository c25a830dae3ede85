//===- RandomSchedule.cpp - Any valid schedule, for tests -----------------===//

#include "Draft.h"
#include "fuser/Schedule/Accesses.h"

#include <random>

namespace fuser::fusion {

/// A generous bound on what the block keeps in shared memory, beside the words
/// of its team. Steps that are staged cover `columns`.
static int64_t estimateShared(KernelGraph &graph, ScheduleAttr schedule,
                              int64_t columns) {
  int64_t rows = getTileExtent(schedule, Axis::Rows);
  int64_t step = getTileExtent(schedule, Axis::Columns);
  int64_t bulk = getBytes(getBulkAccesses(graph)), bytes = 0;
  if (schedule.getStages())
    bytes =
        rows * bulk *
        (schedule.getHeld() ? step * schedule.getStages() : columns + 2 * step);
  if (schedule.getExchange())
    bytes = bulk * (rows + maxAccessBytes) * (step + 2 * maxAccessBytes);
  for (const Node &node : graph.nodes)
    if (node.kind == Node::Total && schedule.getHeld())
      bytes += rows * step * static_cast<int64_t>(sizeof(double));
  return bytes;
}

/// Whether a long loop would run wide tiles that are nearly empty. The emulator
/// takes as long for a lane with no element as for any other.
static bool isMostlyIdle(KernelGraph &graph, Guards &guards,
                         ScheduleAttr schedule) {
  constexpr int64_t slack = 64;
  int64_t rows = getTileExtent(schedule, Axis::Rows),
          columns = getCapacity(schedule);
  auto hasFewRows = [&](int64_t most) {
    return guards.isAtMost(graph.numRows, most);
  };
  return (rows > slack && hasFewRows(rows / slack) &&
          !hasAtMostColumns(graph, guards, slack)) ||
         (columns > slack && hasAtMostColumns(graph, guards, columns / slack) &&
          !hasFewRows(slack));
}

ScheduleAttr drawSchedule(KernelGraph &graph, Guards &guards,
                          const DeviceLimits &device, uint64_t seed) {
  constexpr int64_t stagedColumns = 4096;
  std::mt19937_64 random(seed + (graph.nodes.size() << 32));
  auto below = [&](int64_t end) {
    return static_cast<int64_t>(random() % end);
  };
  bool isOrdered = graph.getOrderedStore();
  bool shared = !graph.columns.empty() && !isOrdered;

  // Most draws break some rule, and the plainest break none.
  while (true) {
    Draft draft;
    draft.inner = shared && below(3) ? Axis::Columns : Axis::Rows;
    draft.vector = 1L << below(5);
    int64_t threadBits = below(11);
    int64_t columnBits = shared ? below(threadBits + 1) : 0;
    draft.columnThreads = 1L << columnBits;
    draft.rowThreads = 1L << (threadBits - columnBits);
    if (columnBits > 6 && !below(3))
      draft.columnThreads -= warpSize;
    if (draft.vector * std::ssize(graph.nodes) * 6 <= maxUnrolledNodes) {
      draft.rowUnroll = 1 + below(3) / 2;
      draft.columnUnroll = 1 + below(3);
    }
    draft.held = below(2);
    if (!below(4) && threadBits < 9)
      draft.cluster = std::min<int64_t>(2L << below(4), device.maxCluster);
    draft.split = below(3) ? 0 : 1L << below(12);
    draft.owners = isOrdered ? 1L << below(3) : 1;
    draft.rowBlocks = below(3) ? 0 : 1L << below(5);
    draft.stages = below(2) ? 0 : 1 + below(2) * below(4);
    draft.peel = !below(3);
    draft.exchange = !below(graph.tile ? 2 : 3);

    ScheduleAttr schedule = draft.get(graph, /*narrowIndices=*/false);
    if (!schedule || !findMismatch(graph, schedule).empty() ||
        2 * estimateShared(graph, schedule, stagedColumns) >
            device.sharedBytes ||
        isMostlyIdle(graph, guards, schedule))
      continue;
    if ((draft.held || draft.stages) && !draft.split &&
        !hasAtMostColumns(graph, guards,
                          draft.held ? getCapacity(schedule) : stagedColumns))
      continue;
    return draft.get(graph, below(3) && fitsNarrowIndices(graph, guards));
  }
}

} // namespace fuser::fusion
