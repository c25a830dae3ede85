//===- LoopRules.cpp - Blocks that loop over the rows ---------------------===//
//
// Such a block keeps in registers what belongs to its columns: the totals, and
// the loads that all rows share.
//
//===----------------------------------------------------------------------===//

#include "Rules.h"

using namespace mlir;

namespace fuser::fusion {

/// A thread's share of a row, and the most threads that then fit the registers.
constexpr int64_t usualElements = 16, mostThreads = 512;

/// Divides a row's vectors among threads with the least waste. Each element
/// takes registers for the totals and the invariants at its column.
void Scheduler::spreadRound(int64_t capacity) {
  constexpr int64_t registers = 80;
  int64_t totals = llvm::count_if(
      graph.nodes, [](const Node &node) { return node.kind == Node::Total; });
  int64_t elements = std::max(
      registers / (std::max(totals, countInvariants()) + 1), usualElements);
  std::pair<int64_t, int64_t> best{INT64_MAX, 0};
  for (int64_t unroll = 1; unroll <= elements / draft.vector; ++unroll) {
    int64_t threads = llvm::divideCeilSigned(capacity, unroll);
    threads = threads < warpSize
                  ? roundUpToPowerOfTwo(threads)
                  : llvm::divideCeilSigned(threads, warpSize) * warpSize;
    int64_t excess = unroll * draft.vector - usualElements;
    // Too few threads would read too little of each row at once.
    int64_t fewest = draft.peel ? 8 : excess < 0 ? 2 : 4;
    std::pair cost(threads * unroll, std::abs(excess));
    if (threads <= (excess > 0 ? usualThreads : mostThreads) &&
        (threads >= fewest || unroll == 1) && cost <= best)
      std::tie(best, draft.columnThreads, draft.columnUnroll) =
          std::tuple(cost, threads, unroll);
  }
  draft.held = true;
}

/// A row goes to a block, or else a cluster. Past that it is read twice, by
/// blocks that each keep to a few columns.
void Scheduler::spreadLoopColumns() {
  constexpr int64_t shortRow = 384, periodicClusters = 32;
  // Peeling takes a store for each lane at the ends of a row, and a cluster for
  // each phase. A row of a few wide vectors divides badly among threads.
  if (draft.vector > 4 &&
      (draft.peel
           ? hasAtMost(shortRow) || !hasAtMost(2 * mostThreads * usualElements)
           : !fits(2) && fits(6)))
    draft.vector = 4;
  int64_t inBlock = mostThreads * usualElements / draft.vector;
  int64_t blocks = canShare ? device.maxCluster : 1;
  if (draft.peel)
    blocks = std::min(blocks, periodicClusters / draft.vector);

  int64_t capacity = findCapacity(inBlock * blocks);
  if (capacity > inBlock * blocks) {
    draft.columnThreads = usualThreads;
    draft.columnUnroll = std::max<int64_t>(usualElements / 2 / draft.vector, 1);
    draft.held = canShare;
    draft.split = canShare;
    return;
  }
  draft.cluster =
      roundUpToPowerOfTwo(llvm::divideCeilSigned(capacity, inBlock));
  // Three small blocks use more of the registers than one of twice their size.
  if (draft.cluster > 1 && draft.cluster < device.maxCluster &&
      3 * capacity <= 2 * inBlock * draft.cluster)
    draft.cluster *= 2;
  spreadRound(llvm::divideCeilSigned(capacity, draft.cluster));
  if (draft.cluster == 1)
    draft.rowThreads =
        roundDownToPowerOfTwo(usualThreads / draft.columnThreads);
}

/// The threads for which a multiprocessor has registers, without spills.
int64_t Scheduler::countResidentThreads() {
  constexpr int64_t most = 768;
  int64_t elements = draft.columnUnroll * draft.vector;
  int64_t threads = draft.exchange                  ? mostThreads
                    : elements <= usualElements / 2 ? most
                    : elements <= usualElements     ? mostThreads
                                                    : most / 2;
  return graph.has(Node::Total) ? threads : std::min(threads * 3 / 2, most);
}

void Scheduler::spreadInLoop() {
  if (draft.exchange)
    spreadFlatRows();
  else
    spreadLoopColumns();

  int64_t threads = draft.rowThreads * draft.columnThreads;
  draft.occupancy = std::max<int64_t>(countResidentThreads() / threads, 1);
  int64_t inRound = threads * draft.columnUnroll * draft.vector;
  if (draft.held && !draft.exchange) {
    int64_t bytes = draft.occupancy * inRound * loaded;
    // A cluster copies after its exchange, and so needs another stage.
    bool wantsThird = draft.cluster > 1 || bytes < stagedBytes / 2;
    draft.stages = std::min<int64_t>(device.sharedBytes * 7 / 8 / bytes,
                                     wantsThird ? 3 : 2);
  }

  // Large clusters leave some multiprocessors unused.
  draft.rowBlocks = draft.occupancy * device.multiprocessors *
                    (draft.cluster > 2 ? 7 : 8) / 8 / draft.cluster;
  if (draft.split) {
    constexpr int64_t fewest = 2, widest = 1 << 16;
    int64_t width = findCapacity(widest, 3) * draft.vector;
    draft.rowBlocks = std::max(fewest, draft.rowBlocks * inRound / width);
  }
  draft.rowBlocks =
      std::clamp<int64_t>(draft.rowBlocks, 1, ScheduleAttr::maxGrid);
  if (draft.peel) {
    int64_t period = std::max<int64_t>(draft.vector / draft.rowThreads, 1);
    draft.rowBlocks = std::max<int64_t>(draft.rowBlocks / period, 1) * period;
  }
}

} // namespace fuser::fusion
