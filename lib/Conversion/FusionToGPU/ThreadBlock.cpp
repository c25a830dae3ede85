//===- ThreadBlock.cpp - The rows and columns that a block walks ----------===//

#include "ThreadBlock.h"

using namespace mlir;

namespace fuser::fusion {

ThreadBlock::ThreadBlock(const ScheduledKernel &kernel)
    : ScheduledKernel(kernel), lanes(graph, guards, schedule),
      team(builder, schedule.getInner(), schedule.getRowThreads(),
           schedule.getColumnThreads(), schedule.getCluster()) {
  Reg number = builder.getBlock();
  rowBlock = builder.divide(number, geometry.bandParts);
  part = number - rowBlock * builder.getSize(geometry.bandParts);
  if (geometry.bandParts == geometry.numParts)
    return;
  Reg band = builder.divide(rowBlock, geometry.numRowBlocks);
  rowBlock = rowBlock - band * builder.getSize(geometry.numRowBlocks);
  part = part + band * builder.getSize(geometry.bandParts);
}

SmallVector<Coordinate> ThreadBlock::getCoordinates(Axis axis, Reg start,
                                                    int64_t reach) const {
  bool rows = axis == Axis::Rows;
  int64_t tile = getTileExtent(schedule, axis);
  int64_t unroll = rows ? schedule.getRowUnroll() : schedule.getColumnUnroll();
  Reg thread = rows ? team.getNumber() : team.getMember();
  Reg first =
      start + thread.resize(start.getElementType()) * getWidth(schedule, axis);
  SmallVector<Coordinate> coordinates;
  for (int64_t offset = 0; offset < tile; offset += tile / unroll)
    coordinates.push_back({first + offset, offset + tile / unroll > reach});
  return coordinates;
}

SmallVector<Slot> ThreadBlock::getSlots(bool withColumns) const {
  SmallVector<Slot> slots;
  for (int64_t row : llvm::seq(schedule.getRowUnroll()))
    for (int64_t column :
         llvm::seq(withColumns ? schedule.getColumnUnroll() : 1))
      slots.push_back({row, column});
  return slots;
}

void ThreadBlock::enterRows(Evaluator &evaluator, Reg tile,
                            bool mayBeBeyond) const {
  int64_t extent = getTileExtent(schedule, Axis::Rows);
  bool isWhole = !mayBeBeyond && guards.isMultiple(graph.numRows, extent);
  evaluator.setRows(
      getCoordinates(Axis::Rows, tile * extent, isWhole ? extent : 0),
      getCoordinates(Axis::Rows, rowBlock * extent));
}

void ThreadBlock::enterStep(Evaluator &evaluator, const Columns &columns,
                            Step step) const {
  int64_t extent = getTileExtent(schedule, Axis::Columns), reach = 0;
  if (schedule.getHeld())
    reach = schedule.getSplit()
                ? 0
                : std::max<int64_t>(guards.getRange(columns.count).min, 0) -
                      extent * (schedule.getCluster() - 1);
  else if (step.isInterior ||
           (!schedule.getPeel() && guards.isMultiple(columns.count, extent)))
    reach = extent;
  auto coordinates = getCoordinates(Axis::Columns, step.start, reach);
  coordinates.front().mayOverrun |= schedule.getPeel() && !step.isInterior;
  evaluator.setColumns(columns, coordinates);
}

Regs ThreadBlock::forEachStep(const Columns &columns, const Regs &initial,
                              function_ref<Regs(Step, const Regs &)> body) {
  int64_t extent = getTileExtent(schedule, Axis::Columns);
  Reg zero = builder.getIndex(0);
  if (schedule.getHeld())
    return body({part * extent, zero}, initial);

  // Masks for single lanes cost enough for a second body, which has none. A
  // variance applies its mask to each lane.
  bool hasLaneMasks =
      !lanes.endsEvenly(columns.variable, columns.count) ||
      schedule.getPeel() ||
      (getWidth(schedule, Axis::Rows) > 1 &&
       !guards.isMultiple(columns.count, extent) &&
       llvm::any_of(graph.kernel.getOps<ReduceOp>(), [](ReduceOp op) {
         return op.getKind() == ReduceKind::Variance;
       }));
  Reg steps = builder.getSize(geometry.getNumSteps(columns));
  auto iterate = [&](Reg tile, Regs carried) {
    Reg number = carried.pop_back_val();
    Reg start = (walksBackward ? steps - 1 - tile : tile) * extent;
    auto emit = [&](bool isInterior) {
      return body({start, number, isInterior}, carried);
    };
    Regs results;
    if (hasLaneMasks) {
      Reg isInterior = start.ge(getMaxShift(schedule)) &
                       (builder.getSize(columns.count) - start).ge(extent);
      results = branch(
          isInterior, [&] { return emit(true); }, [&] { return emit(false); });
    } else {
      results = emit(false);
    }
    results.push_back(number + 1);
    return results;
  };
  Regs carried = initial;
  carried.push_back(zero);
  bool isAlone = schedule.getOwners() > 1 || geometry.numParts.is(1);
  carried = loop(isAlone ? zero : part, steps,
                 isAlone ? zero.like(1) : builder.getSize(geometry.numParts),
                 carried, iterate);
  carried.pop_back();
  return carried;
}

} // namespace fuser::fusion
