//===- SharedTile.cpp - An access that changes hands in a block -----------===//

#include "SharedTile.h"

using namespace mlir;

namespace fuser::fusion {

SharedTile::SharedTile(ThreadBlock &block, const Node &access, Exchange how,
                       Size memory, Reg rowStart, Reg columnStart)
    : block(block), access(access), how(how),
      lanes(block.graph, block.guards, how.axis, how.vector),
      memory(block.builder.getShared(memory)), rowStart(rowStart),
      columnStart(columnStart - how.halo) {}

Reg SharedTile::getOffset(Reg line, Reg position) const {
  ScheduleAttr schedule = block.schedule;
  if (how.isFlat)
    return line *
               block.builder.getSize(getExtent(block.graph, access, how.axis),
                                     line.getElementType()) +
           position;
  return line * getTileExtent(schedule, how.axis) + position +
         line.apply<arith::DivUIOp>(schedule.getVector()) * how.padding;
}

Access SharedTile::at(Slot slot, Reg shift) const {
  Reg zero = block.builder.getThread().like(0);
  Reg line = block.getCoordinates(Axis::Rows, zero)[slot.row].value;
  Reg position =
      block.getCoordinates(Axis::Columns, zero + how.halo)[slot.column].value;
  if (shift)
    position = position - shift.resize(zero.getElementType());
  if (how.axis == Axis::Rows)
    std::swap(line, position);
  bool isAlong = how.axis == block.schedule.getInner();
  Reg first = getOffset(line, position), step = getOffset(zero.like(1), zero);
  Regs offsets;
  for (int64_t lane : llvm::seq(block.schedule.getVector()))
    offsets.push_back(isAlong ? first + lane
                      : shift ? getOffset(line + lane, position)
                              : first + step * lane);
  return {access.type, memory, Reg::join(offsets)};
}

SmallVector<SharedTile::Share> SharedTile::getShares() const {
  ScheduleAttr schedule = block.schedule;
  int64_t end = getTileExtent(schedule, Axis::Rows) *
                (getTileExtent(schedule, Axis::Columns) + how.halo);
  int64_t round = schedule.getThreads() * how.vector;
  SmallVector<Share> shares;
  for (int64_t start = 0; start < end; start += round) {
    Reg first = block.builder.getThread() * how.vector + start;
    shares.push_back({first, start + round > end ? first.lt(end) : Reg()});
  }
  return shares;
}

SharedTile::Chunk SharedTile::getChunk(Share share) {
  auto [first, exists] = share;
  int64_t length = getTileExtent(block.schedule, how.axis);
  Reg row = first.apply<arith::DivUIOp>(length);
  Reg column = first.apply<arith::RemUIOp>(length);
  Chunk chunk{
      std::make_unique<Evaluator>(block.builder, block.graph, lanes),
      {access.type, memory, getOffset(row, column), how.vector, exists}};
  if (how.axis == Axis::Rows)
    std::swap(row, column);
  auto place = [&](Axis axis, Reg start, Reg local) -> Coordinate {
    return {start + local.resize(start.getElementType()),
            !block.guards.isMultiple(getExtent(block.graph, access, axis),
                                     getTileExtent(block.schedule, axis))};
  };
  chunk.evaluator->setRows(place(Axis::Rows, rowStart, row));
  Coordinate position = place(Axis::Columns, columnStart, column);
  position.mayOverrun |= block.schedule.getHeld() || how.halo || exists;
  position.value = position.value.where(
      exists, block.builder.getSize(access.columns->count));
  chunk.evaluator->setColumns(*access.columns, position);
  return chunk;
}

std::pair<Access, Reg> SharedTile::getRun(Reg own) {
  KernelBuilder &builder = block.builder;
  Evaluator corner(builder, block.graph, lanes);
  corner.setRows({{rowStart, false}});
  corner.setColumns(*access.columns, {{columnStart, false}});
  Reg start = corner.getIndices(access.columns, {}).getFirstLane(access.index);

  Axis across = getOther(how.axis);
  Reg lines = builder.getSize(getExtent(block.graph, access, across)) -
              (across == Axis::Rows ? rowStart : columnStart);
  lines = lines.apply<arith::MinSIOp>(getTileExtent(block.schedule, across) +
                                      how.halo);
  Reg first = own.resize(builder.getIndexType()), zero = first.like(0);
  Reg count = (getOffset(lines, zero) - first)
                  .apply<arith::MinSIOp>(how.vector)
                  .apply<arith::MaxSIOp>(0);
  // The first step's halo lies before the tensor.
  if (how.halo)
    count = count.where(
        columnStart.ge(0) | first.ge(getOffset(zero.like(how.halo), zero)), 0);
  return {{access.type, builder.getPointer(access.number), start + first,
           how.vector},
          count};
}

void SharedTile::fill() {
  if (how.isFlat) {
    for (Share share : getShares()) {
      auto [run, count] = getRun(share.first);
      copyExactly(block.builder, {access.type, memory, share.first, how.vector},
                  run, count);
    }
    return;
  }
  auto chunks = llvm::map_to_vector(
      getShares(), [&](Share share) { return getChunk(share); });
  for (Chunk &chunk : chunks)
    chunk.evaluator->issue(access, {});
  for (Chunk &chunk : chunks) {
    chunk.evaluator->evaluate(access, {});
    chunk.shared.store(chunk.evaluator->get(access, {}));
  }
}

void SharedTile::drain() {
  for (Share share : getShares()) {
    if (!how.isFlat) {
      auto [evaluator, shared] = getChunk(share);
      evaluator->set(*access.operands[0], {}, shared.load());
      evaluator->store(access, {}, {});
      continue;
    }
    auto [run, count] = getRun(share.first);
    when(count.gt(0), [&] {
      Regs exist;
      for (int64_t lane : llvm::seq(how.vector))
        exist.push_back(count.gt(lane));
      run.mask = Reg::join(exist);
      run.store(Access{access.type, memory, share.first, how.vector}.load());
    });
  }
}

} // namespace fuser::fusion
