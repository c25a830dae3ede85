//===- Stage.cpp - Rows that wait in shared memory ------------------------===//

#include "Stage.h"

#include "fuser/Schedule/Accesses.h"

using namespace mlir;

namespace fuser::fusion {

/// The elements of one load that a block handles in a step.
static int64_t getStepElements(ScheduleAttr schedule) {
  return getTileExtent(schedule, Axis::Rows) *
         getTileExtent(schedule, Axis::Columns);
}

Stage::Stage(ThreadBlock &block) : block(block) {
  ScheduleAttr schedule = block.schedule;
  if (!schedule.getStages())
    return;
  for (const Node *load :
       getStagedLoads(block.graph, block.lanes, block.guards)) {
    Size buffers = schedule.getHeld()
                       ? Size::get(schedule.getContext(), schedule.getStages())
                       : ceilDiv(block.geometry.getNumSteps(*load->columns),
                                 schedule.getCluster());
    regions[load] = block.builder.reserveShared(
        buffers * (getStepElements(schedule) * getByteWidth(load->type)));
  }
}

int64_t Stage::getPieceWidth(const Node &load) const {
  return std::min(block.schedule.getVector(),
                  maxAccessBytes / getByteWidth(load.type));
}

/// Neighbouring threads have neighbouring pieces, which no two banks share.
Access Stage::locate(const Node &load, Slot slot, int64_t lane,
                     Reg buffer) const {
  ScheduleAttr schedule = block.schedule;
  KernelBuilder &builder = block.builder;
  int64_t width = getPieceWidth(load);
  int64_t before = (slot.row * schedule.getColumnUnroll() + slot.column) *
                       schedule.getVector() +
                   lane;
  Reg offset = buffer.resize(builder.getI32Type()) * getStepElements(schedule) +
               builder.getThread() * width;
  return {load.type, builder.getShared(regions.lookup(&load)),
          offset + before * schedule.getThreads(), width};
}

void Stage::copy(Evaluator &evaluator, const Node &load, Slot slot, Reg buffer,
                 bool isExact) {
  KernelBuilder &builder = block.builder;
  const Columns &columns = *load.columns;
  Indices &indices = evaluator.getIndices(&columns, slot);
  int64_t width = getPieceWidth(load);
  for (int64_t lane = 0; lane < block.schedule.getVector(); lane += width) {
    Reg count = builder.getIndex(width);
    if (Reg mask = evaluator.getColumnMask(columns, slot);
        mask && block.schedule.getPeel() && !isExact) {
      count = count.where(anyLane(mask), 0);
    } else if (mask) {
      Reg end = builder.getSize(columns.count);
      Reg rest = end - indices.getFirstLane(columns.variable) - lane;
      count =
          count.apply<arith::MinSIOp>(rest).where(rest.gt(0) & end.gt(0), 0);
    }
    if (load.onRow)
      count = count.where(evaluator.getRowMask(slot), 0);
    Access target = locate(load, slot, lane, buffer);
    Access source{load.type, builder.getPointer(load.number),
                  indices.getFirstLane(load.index) + lane, width};
    (isExact ? copyExactly : copyAsync)(builder, target, source, count);
  }
}

void Stage::copyRows(Reg rowTile, Reg buffer, bool isExact) {
  Evaluator evaluator(block.builder, block.graph, block.lanes);
  block.enterRows(evaluator, rowTile,
                  /*mayBeBeyond=*/block.schedule.getStages() > 1);
  for (const Columns &columns : block.graph.columns) {
    block.forEachStep(columns, {}, [&](Step step, const Regs &) {
      block.enterStep(evaluator, columns, step);
      for (Slot slot : block.getSlots(/*withColumns=*/true))
        for (const Node *load : llvm::make_first_range(regions))
          if (load->columns == &columns)
            copy(evaluator, *load, slot, step.number + buffer, isExact);
      return Regs();
    });
  }
}

void Stage::fill(Reg rowTile, Reg buffer) {
  auto emit = [&](bool isExact) {
    copyRows(rowTile, buffer, isExact);
    return Regs();
  };
  bool hasPartialPieces =
      block.schedule.getPeel() ||
      llvm::any_of(block.graph.columns, [&](const Columns &columns) {
        return !block.lanes.endsEvenly(columns.variable, columns.count);
      });
  if (hasPartialPieces) {
    // Only in the last rows can a piece pass the tensor's end.
    Reg later = block.builder.getSize(block.graph.numRows) -
                (rowTile + 1) * getTileExtent(block.schedule, Axis::Rows);
    branch(
        later.lt(maxAccessBytes), [&] { return emit(true); },
        [&] { return emit(false); });
  } else {
    emit(false);
  }
  commitCopies(block.builder);
}

void Stage::await() {
  if (pending >= 0)
    awaitCopies(block.builder, std::exchange(pending, -1));
}

Reg Stage::read(const Node &load, Slot slot, Step step, Reg buffer) const {
  int64_t width = getPieceWidth(load), vector = block.schedule.getVector();
  Regs lanes;
  for (int64_t lane = 0; lane < vector; lane += width) {
    Reg piece = locate(load, slot, lane, step.number + buffer).load();
    if (width == vector)
      return piece;
    for (int64_t number : llvm::seq(width))
      lanes.push_back(piece.lane(number));
  }
  return Reg::join(lanes);
}

} // namespace fuser::fusion
