//===- ElementRules.cpp - Schedules without reductions --------------------===//

#include "Rules.h"

using namespace mlir;

namespace fuser::fusion {

void Scheduler::spreadElements() {
  draft.rowThreads = usualThreads;
  int64_t unroll = chooseUnroll();
  if (unroll > 1 && !hasFewTiles(usualThreads * draft.vector * unroll, 8))
    draft.rowUnroll = unroll;
}

void Scheduler::spreadParts() {
  draft.vector = chooseVector(/*mayShift=*/true);
  draft.rowThreads = usualThreads;
  draft.columnUnroll = guards.getRange(graph.columns.front().count).max;
  draft.held = true;
}

void Scheduler::spreadTile() {
  constexpr int64_t side = 64, threads = 2 * usualThreads;
  int64_t across = findPowerAbove(graph.numRows, side);
  int64_t along = findPowerAbove(graph.columns.front().count, side);
  draft.inner = along < across ? Axis::Rows : Axis::Columns;
  draft.vector = chooseVector(/*mayShift=*/true);
  if (draft.vector < getFullVector() && along == side)
    tryPeeling(draft.vector);
  draft.exchange = mayExchange;
  draft.split = INT32_MAX;

  // A narrow tile grows longer. Many accesses make it smaller.
  int64_t area =
      std::clamp(roundDownToPowerOfTwo(stagedBytes / 2 / getBytes(bulk)),
                 side * side / 4, side * side);
  across = std::min({across, along, area / warpSize});
  along = area / across;
  draft.vector = std::min(draft.vector, area / threads);
  // Longer lines suit the memory, where there are certainly tiles enough.
  constexpr int64_t large = 4096, mostBytes = 8;
  bool isLight = std::ssize(graph.nodes) * side <= maxUnrolledNodes / 2 &&
                 getBytes(bulk) <= mostBytes;
  if (isLight && across == side && !draft.peel &&
      chooseVector(/*mayShift=*/false) == draft.vector &&
      !guards.isAtMost(graph.numRows, large) && !hasAtMost(large) &&
      guards.getRange(graph.numRows).min > large) {
    across *= 2;
    along *= 2;
  }
  int64_t innerThreads =
      std::min(along / draft.vector,
               std::max(warpSize, threads / std::min<int64_t>(across, 8)));
  int64_t outerThreads = threads / innerThreads;
  std::tie(draft.columnThreads, draft.columnUnroll, draft.rowThreads,
           draft.rowUnroll) =
      std::tuple(innerThreads, along / draft.vector / innerThreads,
                 outerThreads, across / outerThreads);
  if (draft.inner == Axis::Rows) {
    std::swap(draft.rowThreads, draft.columnThreads);
    std::swap(draft.rowUnroll, draft.columnUnroll);
  }
}

void Scheduler::spreadOrdered() {
  constexpr int64_t fewIndices = 64, manyOwners = 256;
  draft.columnUnroll = chooseUnroll();
  draft.rowThreads = warpSize;
  if (hasAtMost(fewIndices))
    return;
  // Each owner reads every index, so there are only enough to fill the device.
  Draft owned = draft;
  owned.columnUnroll = std::min<int64_t>(8, 2 * draft.columnUnroll);
  owned.owners = manyOwners;
  while (owned.owners > 1 &&
         !guards.isAtMost(graph.numRows, warpSize * draft.vector * 16 *
                                             device.multiprocessors /
                                             owned.owners))
    owned.owners /= 4;
  if (findMismatch(graph, owned.get(graph, false)).empty())
    draft = owned;
}

} // namespace fuser::fusion
