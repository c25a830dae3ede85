//===- Totals.cpp - Reductions across the rows of a kernel ----------------===//

#include "Totals.h"

using namespace mlir;

namespace fuser::fusion {

Totals::Totals(ThreadBlock &block, ArrayRef<Sweep> sweeps) : block(block) {
  ScheduleAttr schedule = block.schedule;
  Size parts = block.geometry.numRowBlocks *
               (schedule.getHeld() ? 1 : schedule.getRowThreads());
  for (const Node &node : block.graph.nodes) {
    if (node.kind != Node::Total ||
        llvm::none_of(sweeps, [&](const Sweep &sweep) {
          return llvm::is_contained(sweep.roots, &node);
        }))
      continue;
    Regs empty = Combiner(node).getEmpty(block.builder, schedule.getVector());
    partials.try_emplace(&node, block.builder, empty, parts,
                         node.columns->count,
                         schedule.getPeel() ? 1 : schedule.getVector());
    if (schedule.getHeld())
      sums.append(schedule.getColumnUnroll(), empty.front());
  }
  if (!schedule.getHeld())
    forEachColumn([&](const Node &total, Slot, Reg column, Reg mask) {
      partials.find(&total)->second.store(
          Combiner(total).getEmpty(block.builder), getPart(), column, mask);
    });
}

Reg Totals::getPart() const {
  if (block.schedule.getHeld())
    return block.rowBlock;
  return block.rowBlock * block.schedule.getRowThreads() +
         block.team.getNumber().resize(block.builder.getIndexType());
}

Reg &Totals::getSum(const Node &total, Slot slot) {
  return sums[(partials.find(&total) - partials.begin()) *
                  block.schedule.getColumnUnroll() +
              slot.column];
}

void Totals::forEachColumn(
    function_ref<void(const Node &, Slot, Reg, Reg)> body) {
  Evaluator evaluator(block.builder, block.graph, block.lanes);
  for (const Node *total : llvm::make_first_range(partials)) {
    const Columns &columns = *total->columns;
    block.enterRows(evaluator, block.rowBlock);
    block.forEachStep(columns, {}, [&](Step step, const Regs &) {
      block.enterStep(evaluator, columns, step);
      for (int64_t column : llvm::seq(block.schedule.getColumnUnroll())) {
        Slot slot{0, column};
        body(*total, slot,
             evaluator.getIndices(&columns, slot).getAllLanes(columns.variable),
             evaluator.getColumnMask(columns, slot));
      }
      return Regs();
    });
  }
}

void Totals::accumulate(Evaluator &evaluator, const Node &total, Slot slot) {
  auto add = [&](const Regs &sum) {
    return Combiner(total).add(sum, evaluator.get(*total.operands[0], slot),
                               evaluator.getRowMask(slot));
  };
  if (block.schedule.getHeld()) {
    getSum(total, slot) = add({getSum(total, slot)}).front();
    return;
  }
  const Columns &columns = *total.columns;
  const WorkspaceArray &array = partials.find(&total)->second;
  Reg column =
      evaluator.getIndices(&columns, slot).getAllLanes(columns.variable);
  Reg mask = evaluator.getColumnMask(columns, slot);
  array.store(add(array.load(getPart(), column, mask)), getPart(), column,
              mask);
}

/// `memory` has a line of sums for each team.
void Totals::combineTeams(const Node &total, Size memory) {
  KernelBuilder &builder = block.builder;
  Combiner combiner(total);
  Reg thread = builder.getThread(), lines = builder.getShared(memory);
  Reg count = builder.getSize(total.columns->count, thread.getElementType());
  int64_t length = getTileExtent(block.schedule, Axis::Columns);
  int64_t teams = block.schedule.getRowThreads(),
          unroll = std::min<int64_t>(teams, 16);
  loop(thread, count, thread.like(block.schedule.getThreads()), {},
       [&](Reg column, const Regs &) {
         Regs sum = loop(thread.like(teams * length), unroll * length,
                         combiner.getEmpty(builder), [&](Reg line, Regs sum) {
                           for (int64_t next : llvm::seq(unroll))
                             sum = combiner.combine(
                                 sum, {Access{sum[0].getElementType(), lines,
                                              line + column + next * length}
                                           .load()});
                           return sum;
                         });
         partials.find(&total)->second.store(sum, getPart(), column, {});
         return Regs();
       });
}

Partials Totals::publish() {
  ScheduleAttr schedule = block.schedule;
  if (!schedule.getHeld() || partials.empty())
    return std::move(partials);
  if (schedule.getRowThreads() == 1) {
    forEachColumn([&](const Node &total, Slot slot, Reg column, Reg mask) {
      partials.find(&total)->second.store({getSum(total, slot)}, getPart(),
                                          column, mask);
    });
    return std::move(partials);
  }

  KernelBuilder &builder = block.builder;
  builder.synchronize();
  builder.releaseShared();
  int64_t length = getTileExtent(schedule, Axis::Columns);
  DenseMap<const Node *, Size> memories;
  forEachColumn([&](const Node &total, Slot slot, Reg column, Reg mask) {
    Reg sum = getSum(total, slot);
    Type type = sum.getElementType();
    if (slot.column == 0)
      memories[&total] = builder.reserveShared(schedule.getRowThreads() *
                                               length * getByteWidth(type));
    Access{type, builder.getShared(memories[&total]),
           block.team.getNumber() * length +
               column.resize(builder.getI32Type()),
           1, mask}
        .store(sum);
  });
  builder.synchronize();
  for (const Node *total : llvm::make_first_range(partials))
    combineTeams(*total, memories[total]);
  return std::move(partials);
}

} // namespace fuser::fusion
