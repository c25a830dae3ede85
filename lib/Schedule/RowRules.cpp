//===- RowRules.cpp - Schedules for reductions ----------------------------===//

#include "Rules.h"

using namespace mlir;

namespace fuser::fusion {

/// The threads along a row should cover at least two cache lines.
constexpr int64_t minContiguousThreads = 16;

void Scheduler::spreadAlongRows() {
  constexpr int64_t threads = 2 * usualThreads;
  int64_t unroll = draft.columnUnroll = chooseUnroll(/*wanted=*/4);
  if (draft.exchange) {
    draft.rowThreads = findPowerAbove(graph.numRows, maxFlatLength);
    draft.columnUnroll = unroll = 2 * unroll;
  } else {
    draft.rowThreads = findPowerAbove(
        ceilDiv(graph.numRows, draft.vector),
        hasFewTiles(warpSize * draft.vector, 2)
            ? std::max(minContiguousThreads, warpSize / draft.vector)
            : warpSize);
  }

  // A few columns are best left to one thread.
  if (!draft.exchange && !hasFewTiles(usualThreads * draft.vector, 4) &&
      !hasAtMost(unroll) && hasAtMost(2 * unroll))
    draft.columnUnroll = unroll = 2 * unroll;
  int64_t most = threads / draft.rowThreads;
  for (int64_t count = 1;
       !draft.held && (count == 1 || draft.columnThreads < most); count *= 4) {
    draft.columnThreads = std::min(count, most);
    draft.held = hasAtMost(draft.columnThreads * unroll);
  }
  draft.rowThreads =
      std::max(draft.rowThreads, usualThreads / draft.columnThreads);

  if (draft.held)
    return;
  // Left to itself, ptxas saves registers by awaiting each load in turn.
  draft.occupancy = draft.vector > 4 ? 2 : 4;
  // A second launch takes as long as a few steps.
  constexpr int64_t fewSteps = 8;
  if (canShare && hasFewTiles(draft.rowThreads * draft.vector, 4) &&
      !hasAtMost(draft.columnThreads * unroll * fewSteps))
    draft.split = draft.occupancy * device.multiprocessors;
  if (draft.occupancy == 2)
    draft.columnUnroll =
        chooseUnroll(/*wanted=*/2 * bytesInFlight / (loaded * draft.vector));
}

/// Few threads take a row, since each round of shuffles costs as much as an
/// element.
void Scheduler::spreadFlatRows() {
  int64_t capacity =
      findCapacity(maxFlatLength, graph.has(Node::Total) ? 5 : 3);
  int64_t unroll =
      std::clamp<int64_t>(maxUnrolledNodes / std::ssize(graph.nodes), 3,
                          graph.has(Node::Total) ? 20 : 24);
  draft.held = true;
  draft.columnThreads =
      roundUpToPowerOfTwo(llvm::divideCeilSigned(capacity, unroll));
  draft.columnUnroll = llvm::divideCeilSigned(capacity, draft.columnThreads);
  int64_t threads = (graph.has(Node::Total) ? 1 : 2) * usualThreads;
  draft.rowThreads = std::max(maxAccessBytes, threads / draft.columnThreads);
  draft.rowThreads =
      std::min(draft.rowThreads, maxThreads / draft.columnThreads);
  draft.rowUnroll = std::max<int64_t>(unroll / 2 / draft.columnUnroll, 1);
}

void Scheduler::spreadShortRows(int64_t capacity, int64_t unroll) {
  int64_t threads = roundUpToPowerOfTwo(
      llvm::divideCeilSigned(capacity, hasFewTiles(1, 2) ? 1 : unroll));
  // The greatest power of two that divides the capacity wastes no thread.
  threads = std::min({std::max(threads, minContiguousThreads),
                      capacity & -capacity, maxThreads});
  threads = std::max(threads, graph.getGroupSize() / draft.vector);
  draft.held = true;
  draft.columnThreads = threads;
  draft.columnUnroll = llvm::divideCeilSigned(capacity, threads);
  draft.rowThreads = std::max<int64_t>(usualThreads / threads, 1);
  // The masks would take all the registers that ptxas may use.
  constexpr int64_t resident = 768;
  if (draft.peel)
    draft.occupancy =
        std::max<int64_t>(resident / (threads * draft.rowThreads), 1);
  int64_t spare = unroll / draft.columnUnroll;
  if (spare > 1 && !draft.peel && !hasFewTiles(draft.rowThreads * spare, 8))
    draft.rowUnroll = spare;
}

/// The loads that all rows share, such as a norm's weights.
int64_t Scheduler::countInvariants() {
  return llvm::count_if(graph.nodes, [](const Node &node) {
    return node.kind == Node::Load && node.columns && !node.onRow;
  });
}

/// Where most loads cannot be staged, holds the row in the registers of a
/// cluster.
bool Scheduler::spreadInCluster() {
  constexpr int64_t threads = 4 * usualThreads, elementsEach = 32;
  int64_t unroll = std::min(elementsEach / draft.vector, 2 * chooseUnroll());
  Lanes lanes(graph, guards, draft.inner, draft.vector,
              draft.peel ? findPhase(graph) : Size());
  Nodes staged = getStagedLoads(graph, lanes, guards);
  auto unstaged = llvm::filter_to_vector(bulk, [&](const Node *load) {
    return llvm::is_contained(graph.sweeps.front().needs, load) &&
           !llvm::is_contained(staged, load);
  });
  if (2 * getBytes(unstaged) <= loaded ||
      !fits(threads * unroll * device.maxCluster))
    return false;
  while (!fits(threads * unroll * draft.cluster))
    draft.cluster *= 2;
  draft.columnThreads = threads;
  draft.columnUnroll = unroll;
  draft.held = true;
  draft.occupancy = 2;
  return true;
}

void Scheduler::spreadLongRows() {
  draft.columnThreads = 2 * usualThreads;
  draft.columnUnroll = chooseUnroll();
  draft.occupancy = 4;
  int64_t blocks = draft.occupancy * device.multiprocessors;
  if (!canShare)
    return;
  if (!rereads) {
    if (hasFewTiles(1, 4))
      draft.split = blocks;
    return;
  }

  if (spreadInCluster())
    return;

  // Enough blocks for the row to fit, and more if few rows leave the device
  // idle.
  auto fitsIn = [&](int64_t bytes) {
    return fits(draft.cluster * bytes / (loaded * draft.vector));
  };
  // Peeling masks the first step and the last, so it wants more of them.
  if (draft.peel)
    draft.columnUnroll = std::max<int64_t>(draft.columnUnroll / 2, 1);
  // Two blocks on a multiprocessor still overlap, and need no cluster's
  // barrier.
  int64_t room = countInvariants() ? stagedBytes : device.sharedBytes * 7 / 16;
  while (draft.cluster < device.maxCluster &&
         (!fitsIn(draft.cluster == 1 ? room : stagedBytes) ||
          (guards.isAtMost(graph.numRows, blocks / 2 / draft.cluster) &&
           !fitsIn(stagedBytes / 8))))
    draft.cluster *= 2;
  draft.stages = fitsIn(roundDownToPowerOfTwo(device.sharedBytes * 3 / 4));
  if (!draft.stages && hasFewTiles(1, 4)) {
    draft.cluster = 1;
    draft.split = blocks;
  }
}

void Scheduler::spreadAlongColumns() {
  if (draft.exchange)
    return spreadFlatRows();
  int64_t unroll = chooseUnroll();
  int64_t most = (draft.peel ? 2 : 4) * usualThreads * unroll;
  // What all rows share is misaligned with each, so it is better loaded once.
  if (draft.peel && countInvariants() && isPeriodic(graph, findPhase(graph)))
    return fits(8 * usualThreads) ? spreadInLoop() : spreadLongRows();
  // A thread takes the odd factor of the capacity, and must have room for that.
  bool takesFive = unroll >= 4 && !fits(16) && !hasFewTiles(1, 2);
  if (int64_t capacity = findCapacity(most, fits(4)     ? 1
                                            : takesFive ? 5
                                                        : 3);
      capacity <= most)
    spreadShortRows(capacity, unroll);
  else
    spreadLongRows();
}

} // namespace fuser::fusion
