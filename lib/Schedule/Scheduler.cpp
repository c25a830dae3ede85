//===- Scheduler.cpp - The rules that pick a schedule ---------------------===//
//
// 1. The inner axis is the one along which the most bytes are contiguous.
// 2. The vector is as wide as those accesses allow, up to 16 bytes.
// 3. Each thread takes enough vectors to keep the memory system busy, unless
//    that would leave multiprocessors without work.
// 4. A row that fits in a block's registers is held there.
//
// Sizes are only ever compared with thresholds, through the guards.
//
//===----------------------------------------------------------------------===//

#include "fuser/Schedule/Scheduler.h"

#include "fuser/Schedule/Lanes.h"

#include <bit>
#include <random>

using namespace mlir;

namespace fuser::fusion {
namespace {

constexpr int64_t usualThreads = 128;
constexpr int64_t maxThreads = 1024;
/// The bytes that each thread should have on their way from memory.
constexpr int64_t bytesInFlight = 64;
/// The threads along a row should cover at least two cache lines.
constexpr int64_t minContiguousThreads = 16;
/// Where rows are contiguous and few, a tile narrows to half a cache line.
constexpr int64_t narrowTileThreads = 4;
/// Unrolling stops at about this many operations, which bounds compile time.
constexpr int64_t maxUnrolledNodes = 2048;

struct Draft {
  Axis inner = Axis::Rows;
  int64_t vector = 1;
  int64_t rowThreads = 1, rowUnroll = 1;
  int64_t columnThreads = 1, columnUnroll = 1;
  bool held = false;

  ScheduleAttr get(MLIRContext *context, bool narrowIndices) const {
    return ScheduleAttr::get(context, inner, vector, rowThreads, rowUnroll,
                             columnThreads, columnUnroll, held,
                             narrowIndices ? 32 : 64);
  }
};

bool hasAtMostColumns(KernelGraph &graph, Guards &guards, int64_t limit) {
  return llvm::all_of(graph.columns, [&](const Columns &columns) {
    return guards.isAtMost(columns.count, limit);
  });
}

int64_t getBytes(ArrayRef<const Node *> accesses) {
  int64_t bytes = 0;
  for (const Node *access : accesses)
    bytes += getByteWidth(access->type);
  return bytes;
}

int64_t roundUpToPowerOfTwo(int64_t number) {
  return static_cast<int64_t>(llvm::PowerOf2Ceil(std::max<int64_t>(number, 1)));
}

class Scheduler {
public:
  Scheduler(KernelGraph &graph, Guards &guards, int64_t multiprocessors)
      : graph(graph), guards(guards), multiprocessors(multiprocessors) {
    for (const Node &node : graph.nodes)
      if (node.isAccess() && (node.onRow || graph.numRows.is(1)) &&
          (node.columns || graph.columns.empty()))
        bulk.push_back(&node);
  }

  Draft run() {
    bool alongRows = graph.columns.empty() || graph.isOrdered() ||
                     getBytes(getContiguous(Axis::Rows)) >
                         getBytes(getContiguous(Axis::Columns));
    draft.inner = alongRows ? Axis::Rows : Axis::Columns;
    draft.vector = chooseVector();
    if (graph.columns.empty())
      spreadElements();
    else if (alongRows)
      spreadAlongRows();
    else
      spreadAlongColumns();
    return draft;
  }

private:
  Nodes getContiguous(Axis axis);
  int64_t chooseVector();
  int64_t chooseUnroll();
  void spreadElements();
  void spreadAlongColumns();
  void spreadAlongRows();

  /// Whether tiles of this many rows leave some multiprocessors underfed.
  bool hasFewTiles(int64_t rows, int64_t tilesEach) {
    return guards.isAtMost(graph.numRows, rows * tilesEach * multiprocessors);
  }

  KernelGraph &graph;
  Guards &guards;
  int64_t multiprocessors;
  /// The accesses that change along every axis, and so make the traffic.
  Nodes bulk;
  Draft draft;
};

} // namespace

Nodes Scheduler::getContiguous(Axis axis) {
  return llvm::filter_to_vector<6>(bulk, [&](const Node *access) {
    Size variable = axis == Axis::Rows ? graph.row : access->columns->variable;
    return llvm::is_contained(
        graph.space.decompose(access->index).scales,
        std::pair(variable.getAtom(), Size::get(variable.getContext(), 1)));
  });
}

int64_t Scheduler::chooseVector() {
  Nodes contiguous = getContiguous(draft.inner);
  if (contiguous.empty())
    return 1;
  // The element width that moves the most bytes gets full accesses.
  std::map<int64_t, int64_t> traffic;
  for (const Node *access : contiguous)
    traffic[getByteWidth(access->type)] += getByteWidth(access->type);
  int64_t width = llvm::max_element(traffic, llvm::less_second())->first;

  int64_t vector = maxAccessBytes / width;
  for (; vector > 1; vector /= 2) {
    Lanes lanes(graph, guards, draft.inner, vector);
    auto whole = llvm::filter_to_vector(contiguous, [&](const Node *access) {
      return lanes.isVectorAccess(*access);
    });
    if (2 * getBytes(whole) >= getBytes(contiguous))
      break;
  }
  return vector;
}

/// The vectors that a thread should handle at once: a power of two.
int64_t Scheduler::chooseUnroll() {
  int64_t loaded = getBytes(llvm::filter_to_vector(
      bulk, [](const Node *access) { return access->kind == Node::Load; }));
  int64_t forMemory = llvm::divideCeilSigned(
      bytesInFlight, std::max<int64_t>(loaded, 2) * draft.vector);
  int64_t forCode = maxUnrolledNodes / std::ssize(graph.nodes) / draft.vector;
  return roundUpToPowerOfTwo(std::min({forMemory, forCode, int64_t{16}}));
}

void Scheduler::spreadElements() {
  draft.rowThreads = usualThreads;
  int64_t unroll = chooseUnroll();
  if (unroll > 1 && !hasFewTiles(usualThreads * draft.vector * unroll, 8))
    draft.rowUnroll = unroll;
}

void Scheduler::spreadAlongColumns() {
  int64_t unroll = chooseUnroll();
  // One sweep gains nothing from being held, so it keeps to smaller blocks.
  bool rereads = llvm::count_if(graph.sweeps, [](const Sweep &sweep) {
                   return sweep.columns != nullptr;
                 }) > 1;
  bool fewRows = hasFewTiles(1, 2);
  int64_t widest = rereads || fewRows ? maxThreads : 2 * usualThreads;

  // The capacity in vectors doubles, and past a warp takes half steps.
  int64_t capacity = 1;
  while (capacity <= widest * unroll &&
         !hasAtMostColumns(graph, guards, capacity * draft.vector))
    capacity +=
        capacity < 2 * warpSize || unroll < 2
            ? capacity
            : static_cast<int64_t>(std::bit_floor<uint64_t>(capacity)) / 2;
  draft.held = capacity <= widest * unroll;
  if (!draft.held) {
    draft.columnThreads = widest;
    draft.columnUnroll = unroll;
    return;
  }

  int64_t threads = roundUpToPowerOfTwo(
      llvm::divideCeilSigned(capacity, fewRows ? 1 : unroll));
  // The greatest power of two that divides the capacity wastes no thread.
  threads = std::clamp(threads, std::min(capacity, minContiguousThreads),
                       std::min(capacity & -capacity, maxThreads));
  draft.columnThreads = threads;
  draft.columnUnroll = capacity / threads;
  draft.rowThreads = std::max<int64_t>(usualThreads / threads, 1);
  int64_t spare = unroll / draft.columnUnroll;
  if (spare > 1 && !hasFewTiles(draft.rowThreads * spare, 8))
    draft.rowUnroll = spare;
}

void Scheduler::spreadAlongRows() {
  int64_t unroll = chooseUnroll();
  draft.columnUnroll = unroll;
  if (graph.isOrdered()) {
    draft.rowThreads = warpSize;
    return;
  }

  // Narrower tiles give more blocks.
  int64_t threads = 2 * usualThreads;
  draft.rowThreads = warpSize;
  if (hasFewTiles(warpSize * draft.vector, 2)) {
    threads = maxThreads / 2;
    draft.rowThreads = narrowTileThreads;
    if (guards.isAtMost(graph.numRows, draft.vector))
      draft.rowThreads = 1;
  }

  int64_t most = threads / draft.rowThreads;
  for (int64_t count = 1; !draft.held && draft.columnThreads < most;
       count *= 4) {
    draft.columnThreads = std::min(count, most);
    draft.held = hasAtMostColumns(graph, guards, draft.columnThreads * unroll);
  }
  draft.rowThreads =
      std::max(draft.rowThreads, usualThreads / draft.columnThreads);
}

ScheduleAttr chooseSchedule(KernelGraph &graph, Guards &guards,
                            int64_t multiprocessors) {
  Draft draft = Scheduler(graph, guards, multiprocessors).run();
  return draft.get(graph.kernel.getContext(), fitsNarrowIndices(graph, guards));
}

ScheduleAttr drawSchedule(KernelGraph &graph, Guards &guards, uint64_t seed) {
  std::mt19937_64 random(seed + (graph.nodes.size() << 32));
  auto below = [&](int64_t end) {
    return static_cast<int64_t>(random() % end);
  };
  bool shared = !graph.columns.empty() && !graph.isOrdered();

  Draft draft;
  draft.inner = shared && below(3) ? Axis::Columns : Axis::Rows;
  draft.vector = 1L << below(5);
  int64_t threadBits = below(11);
  int64_t columnBits = shared ? below(threadBits + 1) : 0;
  draft.columnThreads = 1L << columnBits;
  draft.rowThreads = 1L << (threadBits - columnBits);
  if (draft.vector * std::ssize(graph.nodes) * 6 <= maxUnrolledNodes) {
    draft.rowUnroll = 1 + below(2);
    draft.columnUnroll = 1 + below(3);
  }
  MLIRContext *context = graph.kernel.getContext();
  draft.held =
      below(4) &&
      hasAtMostColumns(graph, guards,
                       getTileExtent(draft.get(context, false), Axis::Columns));
  return draft.get(context, below(3) && fitsNarrowIndices(graph, guards));
}

} // namespace fuser::fusion
