//===- Scheduler.cpp - The rules that pick a schedule ---------------------===//
//
// 1. The inner axis is the one along which the most bytes are contiguous.
// 2. The vector is as wide as those accesses allow, up to 16 bytes.
// 3. Each thread takes enough vectors to keep the memory system busy, unless
//    that would leave multiprocessors without work.
// 4. A row that is read twice waits on chip: in a block's registers, in its
//    shared memory, or in that of a cluster.
// 5. Misaligned rows are peeled, or if short, move as one run through shared
//    memory. So does whatever runs along the other axis.
// 6. Where there are too few rows to fill the device, blocks split the columns.
//
// Sizes are only ever compared with thresholds, through the guards.
//
//===----------------------------------------------------------------------===//

#include "Draft.h"
#include "fuser/Schedule/Accesses.h"

#include <bit>

using namespace mlir;

namespace fuser::fusion {
namespace {

constexpr int64_t usualThreads = 128;
/// The bytes that each thread should have on their way from memory.
constexpr int64_t bytesInFlight = 64;
/// The threads along a row should cover at least two cache lines.
constexpr int64_t minContiguousThreads = 16;
/// Several blocks of this size share a multiprocessor, so that some load while
/// others compute.
constexpr int64_t stagedBytes = 64 << 10;
/// Up to this length, misaligned rows move as one run of neighbouring rows.
constexpr int64_t maxFlatLength = 256;
/// A thread's share of a row and the most threads, where blocks loop over rows.
constexpr int64_t usualElements = 16, widestRound = 512;
/// The most inputs of a concat that one thread computes together.
constexpr int64_t maxParts = 4;

int64_t roundUpToPowerOfTwo(int64_t number) {
  return static_cast<int64_t>(llvm::PowerOf2Ceil(std::max<int64_t>(number, 1)));
}

int64_t roundDownToPowerOfTwo(int64_t number) {
  return static_cast<int64_t>(
      std::bit_floor<uint64_t>(std::max<int64_t>(number, 1)));
}

/// For each element. The taps of a stencil read the same cache lines.
int64_t getLoadedBytes(const Nodes &bulk) {
  Nodes distinct;
  for (const Node *load : bulk)
    if (load->kind == Node::Load &&
        llvm::none_of(distinct, [&](const Node *other) {
          std::optional<int64_t> gap =
              (load->index - other->index).getConstant();
          return load->number == other->number && gap &&
                 std::abs(*gap) <= maxAccessBytes;
        }))
      distinct.push_back(load);
  return getBytes(distinct);
}

class Scheduler {
public:
  Scheduler(KernelGraph &graph, Guards &guards, const DeviceLimits &device)
      : graph(graph), guards(guards), device(device),
        bulk(getBulkAccesses(graph)),
        loaded(std::max<int64_t>(2, getLoadedBytes(bulk))),
        rereads(llvm::count_if(graph.sweeps,
                               [](const Sweep &sweep) {
                                 return sweep.columns != nullptr;
                               }) > 1),
        canShare(!graph.has(Node::Scan)) {}

  Draft run();

private:
  Nodes getContiguous(Axis axis);
  int64_t getFullVector();
  int64_t chooseVector(bool mayShift, Size phase = {});
  int64_t chooseUnroll(int64_t wanted = 1);
  int64_t findCapacity(int64_t most, int64_t maxOddFactor = 7);
  int64_t findPowerAbove(Size size, int64_t most);
  bool isMostlyFlat(Axis axis);
  void handleMisalignment();
  void tryPeeling(int64_t aligned);

  void spreadElements();
  void spreadParts();
  void spreadTile();
  void spreadOrdered();
  void spreadAlongRows();
  void spreadFlatRows();
  void spreadShortRows(int64_t capacity, int64_t unroll);
  void spreadLongRows();
  void spreadAlongColumns();
  bool spreadInCluster();
  void spreadPersistently();
  void spreadRound(int64_t capacity);
  int64_t countInvariants();
  Nodes getUnstaged();

  /// Whether tiles of this many rows leave some multiprocessors underfed.
  bool hasFewTiles(int64_t rows, int64_t tilesEach) {
    return guards.isAtMost(graph.numRows,
                           rows * tilesEach * device.multiprocessors);
  }
  bool hasAtMost(int64_t columns) {
    return hasAtMostColumns(graph, guards, columns);
  }
  /// Whether that many vectors cover a row.
  bool fits(int64_t vectors) {
    return hasAtMost(vectors * draft.vector -
                     (draft.peel ? draft.vector - 1 : 0));
  }

  KernelGraph &graph;
  Guards &guards;
  const DeviceLimits &device;
  Nodes bulk;
  /// The bytes that are read for each element.
  int64_t loaded;
  bool rereads;
  /// Whether several blocks can work on one row.
  bool canShare;
  Draft draft;
};

} // namespace

Draft Scheduler::run() {
  if (graph.tile) {
    if (getContiguous(Axis::Columns).empty() && graph.has(Node::Holds) &&
        hasAtMost(maxParts))
      spreadParts();
    else
      spreadTile();
    return draft;
  }
  bool alongRows = graph.columns.empty() || graph.getOrderedStore() ||
                   (!graph.has(Node::Total) && !graph.has(Node::Group) &&
                    getBytes(getContiguous(Axis::Rows)) >
                        getBytes(getContiguous(Axis::Columns)));
  draft.inner = alongRows ? Axis::Rows : Axis::Columns;
  draft.vector = chooseVector(/*mayShift=*/true);
  if (graph.columns.empty()) {
    spreadElements();
  } else if (graph.getOrderedStore()) {
    spreadOrdered();
  } else {
    handleMisalignment();
    if (alongRows)
      spreadAlongRows();
    else if (graph.has(Node::Total))
      spreadPersistently();
    else
      spreadAlongColumns();
  }
  return draft;
}

//===----------------------------------------------------------------------===//
// Vectors
//===----------------------------------------------------------------------===//

Nodes Scheduler::getContiguous(Axis axis) {
  return llvm::filter_to_vector<6>(bulk, [&](const Node *access) {
    return isContiguous(graph, *access, axis);
  });
}

/// The element width that moves the most bytes gets full accesses.
int64_t Scheduler::getFullVector() {
  std::map<int64_t, int64_t> traffic{{maxAccessBytes, 0}};
  for (const Node *access : getContiguous(draft.inner))
    traffic[getByteWidth(access->type)] += getByteWidth(access->type);
  return maxAccessBytes /
         llvm::max_element(traffic, llvm::less_second())->first;
}

/// If `mayShift`, misaligned loads count as vectors too.
int64_t Scheduler::chooseVector(bool mayShift, Size phase) {
  Nodes contiguous = getContiguous(draft.inner);
  int64_t vector = getFullVector();
  for (; vector > 1; vector /= 2) {
    Lanes lanes(graph, guards, draft.inner, vector, phase);
    auto whole = llvm::filter_to_vector(contiguous, [&](const Node *access) {
      return mayShift ? lanes.movesInVectors(*access)
                      : lanes.isVectorAccess(*access);
    });
    bool storesWhole = llvm::all_of(contiguous, [&](const Node *access) {
      return access->kind == Node::Load || llvm::is_contained(whole, access);
    });
    if (2 * getBytes(whole) >= getBytes(contiguous) &&
        (storesWhole || !mayShift))
      break;
  }
  return vector;
}

bool Scheduler::isMostlyFlat(Axis axis) {
  auto flat = llvm::filter_to_vector(bulk, [&](const Node *access) {
    return isFlat(graph, guards, *access, axis);
  });
  return !flat.empty() && 2 * getBytes(flat) >= getBytes(bulk);
}

void Scheduler::tryPeeling(int64_t aligned) {
  Size phase = draft.inner == Axis::Columns ? findPhase(graph) : Size();
  if (!phase || (graph.has(Node::Total) && !isPeriodic(graph, phase)))
    return;
  if (int64_t vector = chooseVector(/*mayShift=*/true, phase);
      vector > aligned) {
    draft.peel = true;
    draft.vector = vector;
  }
}

void Scheduler::handleMisalignment() {
  if (int64_t group = graph.getGroupSize(); group > 1) {
    draft.vector = std::max(draft.vector, group / warpSize);
    return;
  }
  int64_t aligned = chooseVector(/*mayShift=*/false);
  if (2 * aligned >= getFullVector() && aligned > 1) {
    draft.vector = aligned;
    return;
  }
  // Flat rows cannot be copied ahead, which totals need more.
  bool isShort =
      draft.inner == Axis::Rows
          ? guards.isAtMost(graph.numRows, maxFlatLength)
          : hasAtMost(graph.has(Node::Total) ? warpSize : maxFlatLength);
  if (isShort && isMostlyFlat(draft.inner)) {
    draft.exchange = true;
    draft.vector = 1;
  } else if (isShort) {
    draft.vector = aligned;
  } else {
    tryPeeling(aligned);
  }
}

/// The vectors that a thread should handle at once: a power of two.
int64_t Scheduler::chooseUnroll(int64_t wanted) {
  int64_t forMemory = std::max(
      wanted, llvm::divideCeilSigned(bytesInFlight, loaded * draft.vector));
  int64_t forCode = maxUnrolledNodes / std::ssize(graph.nodes) / draft.vector;
  return roundUpToPowerOfTwo(std::min({forMemory, forCode, int64_t{16}}));
}

/// The vectors that cover a row, or more than `most`. The candidates are powers
/// of two times a small odd number.
int64_t Scheduler::findCapacity(int64_t most, int64_t maxOddFactor) {
  int64_t capacity = 1;
  while (capacity <= most &&
         (capacity / (capacity & -capacity) > maxOddFactor || !fits(capacity)))
    capacity += std::max<int64_t>(roundDownToPowerOfTwo(capacity) / 4, 1);
  return capacity;
}

int64_t Scheduler::findPowerAbove(Size size, int64_t most) {
  int64_t power = 1;
  while (power < most && !guards.isAtMost(size, power))
    power *= 2;
  return power;
}

//===----------------------------------------------------------------------===//
// Kernels without reductions
//===----------------------------------------------------------------------===//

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
  draft.exchange = true;
  draft.split = INT32_MAX;

  // A narrow tile grows longer. Many accesses make it smaller.
  int64_t area =
      std::clamp(roundDownToPowerOfTwo(stagedBytes / 2 / getBytes(bulk)),
                 side * side / 4, side * side);
  across = std::min({across, along, area / warpSize});
  along = area / across;
  draft.vector = std::min(draft.vector, area / threads);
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

//===----------------------------------------------------------------------===//
// Rows that are neighbours in memory
//===----------------------------------------------------------------------===//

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

//===----------------------------------------------------------------------===//
// Columns that are neighbours in memory
//===----------------------------------------------------------------------===//

/// Few threads take a row, since each round of shuffles costs as much as an
/// element.
void Scheduler::spreadFlatRows() {
  int64_t capacity = findCapacity(maxFlatLength);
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
  if (draft.peel)
    draft.occupancy = std::max<int64_t>(768 / (threads * draft.rowThreads), 1);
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

/// The loads that cannot wait in shared memory, although a later sweep wants
/// them again.
Nodes Scheduler::getUnstaged() {
  Lanes lanes(graph, guards, draft.inner, draft.vector,
              draft.peel ? findPhase(graph) : Size());
  Nodes staged = getStagedLoads(graph, lanes, guards);
  return llvm::filter_to_vector<6>(
      graph.sweeps.front().needs, [&](const Node *node) {
        return node->kind == Node::Load && node->onRow && node->columns &&
               llvm::is_contained(bulk, node) &&
               !llvm::is_contained(staged, node);
      });
}

/// Holds a row that shared memory cannot take in the registers of a cluster.
bool Scheduler::spreadInCluster() {
  constexpr int64_t threads = 4 * usualThreads, elementsEach = 32;
  int64_t unroll = std::min(elementsEach / draft.vector, 2 * chooseUnroll());
  if (2 * getBytes(getUnstaged()) <= loaded ||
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
    return hasAtMost(4096) ? spreadPersistently() : spreadLongRows();
  // A thread takes the odd factor of the capacity, and must have room for that.
  bool takesFive = unroll >= 4 && !fits(16) && !hasFewTiles(1, 2);
  if (int64_t capacity = findCapacity(most, takesFive ? 5 : 3);
      capacity <= most)
    spreadShortRows(capacity, unroll);
  else
    spreadLongRows();
}

/// Divides a row's vectors among threads with the least waste. Each element
/// takes registers for the totals and the invariants at its column.
void Scheduler::spreadRound(int64_t capacity) {
  int64_t kept = llvm::count_if(
      graph.nodes, [](const Node &node) { return node.kind == Node::Total; });
  kept = std::max(kept, countInvariants());
  int64_t most = std::max(80 / (kept + 1), usualElements) / draft.vector;
  std::pair<int64_t, int64_t> best{INT64_MAX, 0};
  for (int64_t unroll = 1; unroll <= most; ++unroll) {
    int64_t threads = llvm::divideCeilSigned(capacity, unroll);
    threads = threads < warpSize
                  ? roundUpToPowerOfTwo(threads)
                  : llvm::divideCeilSigned(threads, warpSize) * warpSize;
    std::pair cost(threads * unroll,
                   std::abs(unroll * draft.vector - usualElements));
    bool fitsRegisters =
        threads <= widestRound &&
        (unroll * draft.vector <= usualElements || threads <= usualThreads);
    // Fewer threads would read too little of each row at once.
    if (fitsRegisters && (threads >= 4 || unroll == 1) && cost <= best)
      std::tie(best, draft.columnThreads, draft.columnUnroll) =
          std::tuple(cost, threads, unroll);
  }
  draft.held = true;
}

/// Blocks stay for all their rows, so the copies must run ahead.
void Scheduler::spreadPersistently() {
  // Each lane at the ends of a peeled row costs a store of its own.
  if (draft.peel && draft.vector > 4 && hasAtMost(384))
    draft.vector = 4;
  int64_t most =
      widestRound * std::max<int64_t>(usualElements / draft.vector, 1);
  // Rows with the same phase need whole vectors of clusters, of which few fit.
  int64_t clusters = canShare
                         ? std::min(device.maxCluster,
                                    draft.peel ? 32 / draft.vector : INT64_MAX)
                         : 1;
  int64_t capacity = findCapacity(most * clusters);
  if (draft.exchange) {
    spreadFlatRows();
  } else if (capacity <= most * clusters) {
    draft.cluster = roundUpToPowerOfTwo(llvm::divideCeilSigned(capacity, most));
    spreadRound(llvm::divideCeilSigned(capacity, draft.cluster));
    if (draft.cluster == 1)
      draft.rowThreads =
          roundDownToPowerOfTwo(usualThreads / draft.columnThreads);
  } else {
    // The rows are read twice, by blocks that each keep to a few columns.
    draft.columnThreads = usualThreads;
    draft.held = canShare;
    draft.split = canShare;
  }

  // With more elements, as many threads would spill.
  int64_t elements = draft.columnUnroll * draft.vector;
  int64_t resident = draft.exchange                  ? 512
                     : elements <= usualElements / 2 ? 768
                     : elements <= usualElements     ? 512
                                                     : 384;
  if (!graph.has(Node::Total))
    resident = std::min<int64_t>(resident * 3 / 2, 768);
  int64_t threads = draft.rowThreads * draft.columnThreads;
  draft.occupancy = std::max<int64_t>(resident / threads, 1);
  if (draft.held && !draft.exchange) {
    int64_t bytes = draft.occupancy * threads * elements * loaded;
    draft.stages =
        std::min<int64_t>(device.sharedBytes * 7 / 8 / bytes,
                          draft.cluster > 1 || bytes < stagedBytes / 2 ? 3 : 2);
  }

  // Large clusters leave some multiprocessors unused.
  draft.rowBlocks = draft.occupancy * device.multiprocessors *
                    (draft.cluster > 2 ? 7 : 8) / 8 / draft.cluster;
  if (draft.split)
    draft.rowBlocks = std::max<int64_t>(
        4, roundDownToPowerOfTwo(
               draft.rowBlocks * threads * elements /
               findPowerAbove(graph.columns.front().count, 1 << 18) * 3 / 2));
  if (draft.peel) {
    int64_t period = std::max<int64_t>(draft.vector / draft.rowThreads, 1);
    draft.rowBlocks = std::max<int64_t>(draft.rowBlocks / period, 1) * period;
  }
}

ScheduleAttr chooseSchedule(KernelGraph &graph, Guards &guards,
                            const DeviceLimits &device) {
  return Scheduler(graph, guards, device)
      .run()
      .get(graph, fitsNarrowIndices(graph, guards));
}

} // namespace fuser::fusion
