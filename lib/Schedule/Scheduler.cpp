//===- Scheduler.cpp - The rules that pick a schedule ---------------------===//
//
// 1. The inner axis is the one along which the most bytes are contiguous.
// 2. The vector is as wide as those accesses allow, up to 16 bytes.
// 3. Each thread takes enough vectors to keep the memory system busy, unless
//    that would leave multiprocessors without work.
// 4. A row that is read twice waits on chip: in a block's registers, in its
//    shared memory, or in that of a cluster.
// 5. Misaligned rows are peeled, or if short, move as one run through shared
//    memory. So does whatever runs along the other axis. Any other misaligned
//    load reads the vectors around it.
// 6. Where there are too few rows to fill the device, blocks split the columns.
// 7. Where registers should keep something for each column, blocks loop over
//    rows.
// 8. What would not fit in shared memory is read directly.
//
// Sizes are only ever compared with thresholds, through the guards.
//
//===----------------------------------------------------------------------===//

#include "Rules.h"

using namespace mlir;

namespace fuser::fusion {

Scheduler::Scheduler(KernelGraph &graph, Guards &guards,
                     const DeviceLimits &device)
    : graph(graph), guards(guards), device(device),
      bulk(getBulkAccesses(graph)),
      loaded(std::max<int64_t>(2, getBytes(llvm::filter_to_vector(
                                      bulk,
                                      [](const Node *access) {
                                        return access->kind == Node::Load;
                                      })))),
      rereads(llvm::count_if(graph.sweeps,
                             [](const Sweep &sweep) {
                               return sweep.columns != nullptr;
                             }) > 1),
      canShare(!graph.has(Node::Scan)) {}

Draft Scheduler::run() {
  spread();
  if (draft.stages &&
      countStagedBytes() + teamWords * wordBytes > device.sharedBytes)
    draft.stages = 0;
  int64_t teamBytes = graph.tile ? 0 : (teamWords + overflowWords) * wordBytes;
  if (draft.exchange && countTileBytes() + teamBytes > device.sharedBytes) {
    draft = {};
    mayExchange = false;
    spread();
  }
  return draft;
}

int64_t Scheduler::countStagedBytes() {
  ScheduleAttr schedule = draft.get(graph, /*narrowIndices=*/false);
  Lanes lanes(graph, guards, schedule);
  int64_t bytes = 0, step = getTileExtent(schedule, Axis::Columns);
  for (const Node *load : getStagedLoads(graph, lanes, guards)) {
    int64_t longest =
        guards.getRange(load->columns->count).max + getMaxShift(schedule);
    int64_t buffers =
        draft.held ? draft.stages
                   : llvm::divideCeilSigned(longest, step * draft.cluster);
    bytes += buffers * step * getTileExtent(schedule, Axis::Rows) *
             getByteWidth(load->type);
  }
  return bytes;
}

int64_t Scheduler::countTileBytes() {
  ScheduleAttr schedule = draft.get(graph, /*narrowIndices=*/false);
  int64_t bytes = 0;
  for (const Node *access : bulk)
    if (std::optional<Exchange> how =
            planExchange(graph, schedule, guards, *access))
      bytes += llvm::divideCeilSigned(getTileBytes(schedule, *access, *how),
                                      maxAccessBytes) *
               maxAccessBytes;
  return bytes;
}

void Scheduler::spread() {
  if (graph.tile) {
    if (getContiguous(Axis::Columns).empty() && graph.has(Node::Holds) &&
        hasAtMost(maxParts))
      spreadParts();
    else
      spreadTile();
    return;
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
      spreadInLoop();
    else
      spreadAlongColumns();
  }
}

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
  if (int64_t vector = chooseVector(/*mayShift=*/false, phase);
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
  if (isShort && mayExchange && isMostlyFlat(draft.inner)) {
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

ScheduleAttr chooseSchedule(KernelGraph &graph, Guards &guards,
                            const DeviceLimits &device) {
  return Scheduler(graph, guards, device)
      .run()
      .get(graph, fitsNarrowIndices(graph, guards));
}

} // namespace fuser::fusion
