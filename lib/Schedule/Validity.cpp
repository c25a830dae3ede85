//===- Validity.cpp - The sizes for which a schedule is right -------------===//

#include "fuser/Dialect/Fusion/IR/Signature.h"
#include "fuser/Schedule/Accesses.h"
#include "fuser/Schedule/Scheduler.h"

#include "llvm/ADT/SetVector.h"

using namespace mlir;

namespace fuser::fusion {

/// Leaves room for the threads of the last tile, which run past the end.
constexpr int64_t overrun = 1L << 24, maxNarrowIndex = (1L << 31) - overrun;

/// Sizes that together bound the magnitude of every index. Sums and products
/// may wrap on the way to one, but the operands of a division may not.
static SetVector<Size> getMagnitudes(KernelGraph &graph) {
  func::FuncOp kernel = graph.kernel;
  SetVector<Size> magnitudes;
  for (auto [operand, type] : llvm::enumerate(llvm::concat<const Type>(
           kernel.getArgumentTypes(), kernel.getResultTypes()))) {
    if (!isa<TensorType>(type))
      continue;
    auto [low, high] = getSpan(graph, operand);
    magnitudes.insert(high - low + 1);
  }
  for (Operation &op : kernel.front())
    for (Type type : op.getOperandTypes())
      if (auto tensor = dyn_cast<TensorType>(type))
        magnitudes.insert(tensor.getNumElements());
  magnitudes.insert(graph.numRows);
  for (const Columns &columns : graph.columns)
    magnitudes.insert(columns.count);

  SetVector<Size> indices;
  for (const Node &node : graph.nodes) {
    indices.insert_range(node.conditions);
    if (!node.index)
      continue;
    indices.insert(node.index);
    if (graph.space.decompose(node.index).scales.empty() && !node.isAccess())
      magnitudes.insert_range(std::array{node.index, -node.index});
  }
  for (size_t i = 0; i < indices.size(); ++i) {
    for (auto [atom, scale] : graph.space.decompose(indices[i]).scales) {
      if (atom.getKind() != AtomKind::FloorDiv)
        continue;
      auto [low, high] = graph.space.getBounds(atom.getLhs());
      magnitudes.insert_range(std::array{high + 1, -low, atom.getRhs()});
      indices.insert(atom.getLhs());
    }
  }
  return magnitudes;
}

bool fitsNarrowIndices(KernelGraph &graph, Guards &guards) {
  return llvm::all_of(getMagnitudes(graph), [&](Size size) {
    return guards.isAtMost(size, maxNarrowIndex);
  });
}

SmallVector<std::pair<Size, int64_t>> getLimits(KernelGraph &graph,
                                                ScheduleAttr schedule) {
  SmallVector<std::pair<Size, int64_t>> limits;
  if (schedule.getHeld() && !schedule.getSplit())
    for (const Columns &columns : graph.columns)
      limits.emplace_back(columns.count, getCapacity(schedule));
  if (schedule.getIndexBits() == 32)
    for (Size size : getMagnitudes(graph))
      limits.emplace_back(size, maxNarrowIndex);
  return limits;
}

StringRef findMismatch(KernelGraph &graph, ScheduleAttr schedule) {
  bool isShared = schedule.getCluster() > 1 || schedule.getSplit();
  const Node *ordered = graph.getOrderedStore();
  if (graph.kernel->hasAttr(batchName) && !graph.columns.empty())
    return "no columns in a kernel with fusion.batch";
  if (ordered &&
      (isShared || schedule.getExchange() ||
       getTileExtent(schedule, Axis::Columns) != schedule.getColumnUnroll()))
    return "one thread and one lane for the columns of an ordered scatter";
  if (schedule.getOwners() > 1 &&
      (!ordered || ordered->lookups.front()->onRow || graph.sweeps.size() != 1))
    return "no owners, except for an ordered scatter of slices";
  if (isShared && (graph.columns.empty() || graph.has(Node::Scan)))
    return "no cluster or split for a scan, or without columns";
  if (int64_t group = graph.getGroupSize();
      group > 1 && (schedule.getPeel() ||
                    getWidth(schedule, Axis::Columns) *
                            std::min(schedule.getColumnThreads(), warpSize) <
                        group ||
                    schedule.getInner() != Axis::Columns))
    return "inner = columns, no peel, and each group within a warp";
  if (graph.has(Node::Total) && schedule.getPeel() &&
      schedule.getRowUnroll() > 1)
    return "no row_unroll for totals with peel";
  if (graph.has(Node::Total) && (schedule.getInner() != Axis::Columns ||
                                 (isShared && schedule.getRowThreads() > 1)))
    return "for totals inner = columns, and one row thread with a cluster or "
           "split";
  if (Size phase = schedule.getPeel() ? findPhase(graph) : graph.row;
      !phase || (schedule.getRowBlocks() && !isPeriodic(graph, phase)))
    return "no peel, since the rows have no common alignment";
  if (schedule.getRowBlocks() * getTileExtent(schedule, Axis::Rows) *
          (schedule.getStages() + 1) >
      overrun)
    return "fewer rows in a round of row_blocks";
  return {};
}

LogicalResult verifySchedule(KernelGraph &graph, ScheduleAttr schedule,
                             Guards &guards) {
  if (StringRef expected = findMismatch(graph, schedule); !expected.empty())
    return graph.kernel.emitError("expected ")
           << expected << ", got " << schedule;
  for (auto [size, limit] : getLimits(graph, schedule))
    if (!guards.isAtMost(size, limit))
      return graph.kernel.emitError("the schedule needs ")
             << size.str() << " <= " << limit << ", which no guard ensures";
  return success();
}

} // namespace fuser::fusion
