//===- SharedTile.cpp - An access that changes hands in a block -----------===//

#include "SharedTile.h"

using namespace mlir;

namespace fuser::fusion {

/// Threads read across the lines, each its own `vector` of them. Padding after
/// every such group puts them in different banks.
static int64_t getPadding(ScheduleAttr schedule, const Node &access,
                          Exchange how) {
  int64_t bytes = schedule.getVector() == 1 ? 4 : maxAccessBytes;
  return how.isFlat ? 0
                    : std::max(how.vector, bytes / getByteWidth(access.type));
}

int64_t SharedTile::getBytes(ScheduleAttr schedule, const Node &access,
                             Exchange how) {
  int64_t lines = getTileExtent(schedule, getOther(how.axis));
  return getByteWidth(access.type) *
         (lines * getTileExtent(schedule, how.axis) +
          lines / schedule.getVector() * getPadding(schedule, access, how));
}

SharedTile::SharedTile(ThreadBlock &block, const Node &access, Exchange how,
                       Size memory, Reg rowStart, Reg columnStart)
    : block(block), access(access), how(how),
      lanes(block.graph, block.guards, how.axis, how.vector),
      memory(block.builder.getShared(memory)), rowStart(rowStart),
      columnStart(columnStart) {}

Reg SharedTile::getOffset(Reg line, Reg position) const {
  ScheduleAttr schedule = block.schedule;
  if (how.isFlat)
    return line *
               block.builder.getSize(getExtent(block.graph, access, how.axis),
                                     line.getElementType()) +
           position;
  return line * getTileExtent(schedule, how.axis) + position +
         line.apply<arith::DivUIOp>(schedule.getVector()) *
             getPadding(schedule, access, how);
}

Access SharedTile::at(Slot slot) const {
  Reg zero = block.builder.getThread().like(0);
  Reg line = block.getCoordinates(Axis::Rows, zero)[slot.row].value;
  Reg position = block.getCoordinates(Axis::Columns, zero)[slot.column].value;
  if (how.axis == Axis::Rows)
    std::swap(line, position);
  Reg first = getOffset(line, position);
  Reg step = how.axis == block.schedule.getInner() ? zero.like(1)
             : how.isFlat ? getOffset(zero.like(1), zero)
                          : zero.like(getTileExtent(block.schedule, how.axis));
  Regs offsets;
  for (int64_t lane : llvm::seq(block.schedule.getVector()))
    offsets.push_back(first + step * lane);
  return {access.type, memory, Reg::join(offsets)};
}

void SharedTile::forEachBatch(function_ref<void(ArrayRef<Reg>)> body) {
  ScheduleAttr schedule = block.schedule;
  int64_t end = getTileExtent(schedule, Axis::Rows) *
                getTileExtent(schedule, Axis::Columns);
  int64_t round = schedule.getThreads() * how.vector;
  Reg own = block.builder.getThread() * how.vector;
  Regs whole;
  for (int64_t start = 0; start + round <= end; start += round)
    whole.push_back(own + start);
  body(whole);
  if (end % round != 0)
    when(own.lt(end % round), [&] { body(own + end / round * round); });
}

SharedTile::Chunk SharedTile::getChunk(Reg first) {
  int64_t length = getTileExtent(block.schedule, how.axis);
  Reg row = first.apply<arith::DivUIOp>(length);
  Reg column = first.apply<arith::RemUIOp>(length);
  Chunk chunk{std::make_unique<Evaluator>(block.builder, block.graph, lanes),
              {access.type, memory, getOffset(row, column), how.vector}};
  if (how.axis == Axis::Rows)
    std::swap(row, column);
  auto place = [&](Axis axis, Reg start, Reg local) -> Coordinate {
    return {start + local.resize(start.getElementType()),
            !block.guards.isMultiple(getExtent(block.graph, access, axis),
                                     getTileExtent(block.schedule, axis))};
  };
  chunk.evaluator->setRows(place(Axis::Rows, rowStart, row));
  Coordinate position = place(Axis::Columns, columnStart, column);
  position.mayOverrun |= block.schedule.getHeld();
  chunk.evaluator->setColumns(*access.columns, position);
  return chunk;
}

std::pair<Access, Reg> SharedTile::getRun(Reg first) {
  KernelBuilder &builder = block.builder;
  Evaluator corner(builder, block.graph, lanes);
  corner.setRows({{rowStart, false}});
  corner.setColumns(*access.columns, {{columnStart, false}});
  Reg start = corner.getIndices(access.columns, {}).getFirstLane(access.index);

  Axis across = getOther(how.axis);
  Reg lines = builder.getSize(getExtent(block.graph, access, across)) -
              (across == Axis::Rows ? rowStart : columnStart);
  lines = lines.apply<arith::MinSIOp>(getTileExtent(block.schedule, across));
  first = first.resize(builder.getIndexType());
  Reg rest = getOffset(lines, lines.like(0)) - first;
  return {{access.type, builder.getPointer(access.number), start + first,
           how.vector},
          rest.apply<arith::MinSIOp>(how.vector).apply<arith::MaxSIOp>(0)};
}

void SharedTile::fill() {
  forEachBatch([&](ArrayRef<Reg> batch) {
    if (how.isFlat) {
      for (Reg first : batch) {
        auto [run, count] = getRun(first);
        copyExactly(block.builder, {access.type, memory, first, how.vector},
                    run, count);
      }
      return;
    }
    auto chunks =
        llvm::map_to_vector(batch, [&](Reg first) { return getChunk(first); });
    for (Chunk &chunk : chunks)
      chunk.evaluator->evaluate(access, {});
    for (Chunk &chunk : chunks)
      chunk.shared.store(chunk.evaluator->get(access, {}));
  });
}

void SharedTile::drain() {
  forEachBatch([&](ArrayRef<Reg> batch) {
    for (Reg first : batch) {
      if (!how.isFlat) {
        auto [evaluator, shared] = getChunk(first);
        evaluator->set(*access.operands[0], {}, shared.load());
        evaluator->store(access, {}, {});
        continue;
      }
      auto [run, count] = getRun(first);
      when(count.gt(0), [&] {
        Regs exist;
        for (int64_t lane : llvm::seq(how.vector))
          exist.push_back(count.gt(lane));
        run.mask = Reg::join(exist);
        run.store(Access{access.type, memory, first, how.vector}.load());
      });
    }
  });
}

} // namespace fuser::fusion
