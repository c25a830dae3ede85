//===- Emitter.cpp - The body of a kernel ---------------------------------===//
//
// Each thread takes a few rows, and then for each sweep:
//
// 1. Evaluates what does not depend on the column.
// 2. Walks its share of the columns in steps. A step issues all its loads
//    first, and then computes, accumulates and stores slot by slot.
// 3. Combines the accumulators with those of its team.
//
// Held columns take a single step, whose values the later sweeps find again.
//
//===----------------------------------------------------------------------===//

#include "Emitter.h"

#include "Arithmetic.h"
#include "Evaluator.h"
#include "Team.h"
#include "fuser/Dialect/Fusion/IR/Signature.h"
#include "fuser/Schedule/Scheduler.h"

using namespace mlir;

namespace fuser::fusion {
namespace {

/// The states of a sweep's reductions and scans, by node and row slot.
using Accumulators = llvm::MapVector<std::pair<const Node *, int64_t>, Regs>;

Combiner getCombiner(const Node &node) {
  return {node.kind == Node::Scan ? ReduceKind::Sum
                                  : cast<ReduceOp>(node.op).getKind(),
          node.operands[0]->type};
}

Regs getLane(const Regs &state, int64_t lane) {
  return llvm::map_to_vector<4>(state, [&](Reg x) { return x.lane(lane); });
}

Regs flatten(const Accumulators &accumulators) {
  Regs values;
  for (const Regs &state : llvm::make_second_range(accumulators))
    llvm::append_range(values, state);
  return values;
}

void assign(Accumulators &accumulators, ArrayRef<Reg> values) {
  for (Regs &state : llvm::make_second_range(accumulators))
    for (Reg &value : state)
      value = values.consume_front();
}

/// The loads among `nodes`, with all that their offsets and masks need.
Nodes getLoadsFirst(ArrayRef<const Node *> nodes) {
  DenseSet<const Node *> early;
  for (const Node *node : llvm::reverse(nodes))
    if (node->kind == Node::Load || early.contains(node)) {
      early.insert(node);
      early.insert_range(node->getInputs());
    }
  return llvm::filter_to_vector<6>(
      nodes, [&](const Node *node) { return early.contains(node); });
}

class Emitter {
public:
  Emitter(KernelBuilder &builder, KernelGraph &graph, ScheduleAttr schedule,
          Guards &guards)
      : builder(builder), graph(graph), schedule(schedule), guards(guards),
        lanes(graph, guards, schedule.getInner(), schedule.getVector()),
        team(builder, schedule), evaluator(builder, graph, lanes) {}

  void run();

private:
  int64_t getWidth(Axis axis) const {
    return schedule.getInner() == axis ? schedule.getVector() : 1;
  }
  SmallVector<Coordinate> getCoordinates(Axis axis, Reg start, Size extent);
  SmallVector<Slot> getSlots(bool withColumns) const;

  void sweepColumns(const Sweep &sweep, const Nodes &needs);
  void step(const Nodes &needs, const Nodes &roots, const Columns *columns);
  void evaluate(const Node &node, Slot slot);
  void accumulate(const Node &reduce, const Columns &columns, Slot slot);
  Reg scan(const Node &node, Slot slot);
  void finishReductions();
  void storeRows(const Nodes &stores);

  KernelBuilder &builder;
  KernelGraph &graph;
  ScheduleAttr schedule;
  Guards &guards;
  Lanes lanes;
  Team team;
  Evaluator evaluator;
  Accumulators accumulators;
  DenseSet<const Columns *> held;
};

} // namespace

/// This thread's positions in the tile that begins at `start`.
SmallVector<Coordinate> Emitter::getCoordinates(Axis axis, Reg start,
                                                Size extent) {
  bool rows = axis == Axis::Rows;
  int64_t tile = getTileExtent(schedule, axis);
  int64_t unroll = rows ? schedule.getRowUnroll() : schedule.getColumnUnroll();
  Reg thread = rows ? team.getNumber() : team.getMember();
  Reg first = start + thread.resize(builder.getIndexType()) * getWidth(axis);

  // How far into any tile the extent is known to reach.
  int64_t reach = guards.isMultiple(extent, tile) ? tile : 0;
  if (!rows && schedule.getHeld())
    reach = guards.getRange(extent).min;
  SmallVector<Coordinate> coordinates;
  for (int64_t offset = 0; offset < tile; offset += tile / unroll)
    coordinates.push_back({first + offset, offset + tile / unroll > reach});
  return coordinates;
}

SmallVector<Slot> Emitter::getSlots(bool withColumns) const {
  SmallVector<Slot> slots;
  for (int64_t row : llvm::seq(schedule.getRowUnroll()))
    for (int64_t column :
         llvm::seq(withColumns ? schedule.getColumnUnroll() : 1))
      slots.push_back({row, column});
  return slots;
}

void Emitter::run() {
  Reg block = Reg(builder, gpu::BlockIdOp::create(builder, gpu::Dimension::x))
                  .castTo<arith::IndexCastOp>(builder.getIndexType());
  evaluator.setRows(getCoordinates(
      Axis::Rows, block * getTileExtent(schedule, Axis::Rows), graph.numRows));

  for (const Sweep &sweep : graph.sweeps) {
    Nodes rowNeeds, columnNeeds;
    for (const Node *node : sweep.needs)
      (node->columns ? columnNeeds : rowNeeds).push_back(node);
    step(rowNeeds, {}, nullptr);
    if (sweep.columns)
      sweepColumns(sweep, columnNeeds);
    else
      storeRows(sweep.roots);
  }
}

void Emitter::sweepColumns(const Sweep &sweep, const Nodes &needs) {
  const Columns &columns = *sweep.columns;
  accumulators.clear();
  for (const Node *node : llvm::concat<const Node *const>(needs, sweep.roots))
    if (node->kind == Node::Reduce || node->kind == Node::Scan)
      for (Slot slot : getSlots(/*withColumns=*/false))
        accumulators[{node, slot.row}] =
            getCombiner(*node).getEmpty(builder, getWidth(Axis::Rows));

  auto enter = [&](Reg start) {
    evaluator.setColumns(columns,
                         getCoordinates(Axis::Columns, start, columns.count));
  };
  if (schedule.getHeld()) {
    if (held.insert(&columns).second)
      enter(builder.getIndex(0));
    step(needs, sweep.roots, &columns);
  } else {
    auto body = [&](Reg start, const Regs &carried) {
      assign(accumulators, carried);
      enter(start);
      step(needs, sweep.roots, &columns);
      return flatten(accumulators);
    };
    assign(accumulators, loop(builder.getSize(columns.count),
                              getTileExtent(schedule, Axis::Columns),
                              flatten(accumulators), body));
  }
  finishReductions();
}

void Emitter::step(const Nodes &needs, const Nodes &roots,
                   const Columns *columns) {
  SmallVector<Slot> slots = getSlots(columns != nullptr);
  for (const Node *node : getLoadsFirst(needs))
    for (Slot slot : slots)
      evaluate(*node, slot);
  for (Slot slot : slots) {
    for (const Node *node : needs)
      evaluate(*node, slot);
    for (const Node *root : roots) {
      if (root->kind == Node::Store)
        evaluator.store(*root, slot, {});
      else
        accumulate(*root, *columns, slot);
    }
  }
}

void Emitter::evaluate(const Node &node, Slot slot) {
  if (node.kind != Node::Scan)
    evaluator.evaluate(node, slot);
  else if (!evaluator.get(node, slot))
    evaluator.set(node, slot, scan(node, slot));
}

void Emitter::accumulate(const Node &reduce, const Columns &columns,
                         Slot slot) {
  Combiner combiner = getCombiner(reduce);
  Regs state = combiner.lift(
      llvm::map_to_vector(reduce.operands, [&](const Node *operand) {
        return evaluator.get(*operand, slot);
      }));
  auto dropUnless = [&](Reg mask) {
    for (auto [value, empty] : llvm::zip(state, combiner.getEmpty(builder)))
      value = value.where(mask, empty);
  };

  // A mask that the lanes share is applied once, after they are combined.
  Reg mask = evaluator.getColumnMask(columns, slot);
  if (mask && mask.getWidth() > 1)
    dropUnless(std::exchange(mask, {}));
  if (int64_t width = getWidth(Axis::Columns); width > 1) {
    SmallVector<Regs> tree;
    for (int64_t lane : llvm::seq(width))
      tree.push_back(getLane(state, lane));
    for (size_t next = 0; next + 1 < tree.size(); next += 2)
      tree.push_back(combiner.combine(tree[next], tree[next + 1]));
    state = tree.back();
  }
  if (mask)
    dropUnless(mask);
  Regs &total = accumulators[{&reduce, slot.row}];
  total = combiner.combine(total, state);
}

Reg Emitter::scan(const Node &node, Slot slot) {
  Combiner combiner = getCombiner(node);
  Reg value = combiner.lift(evaluator.get(*node.operands[0], slot))[0].where(
      evaluator.getColumnMask(*node.columns, slot), 0);
  Reg &carry = accumulators[{&node, slot.row}][0];

  // The lanes are either the rows of separate scans, or the columns of one.
  Regs results, carries;
  for (int64_t row : llvm::seq(getWidth(Axis::Rows))) {
    Regs sums{value.lane(row)};
    for (int64_t column : llvm::seq<int64_t>(1, getWidth(Axis::Columns)))
      sums.push_back(sums.back() + value.lane(column));
    auto [before, total] = team.scan(sums.back());
    Reg start = carry.lane(row) + before;
    for (Reg sum : sums)
      results.push_back(start + sum);
    carries.push_back(carry.lane(row) + total);
  }
  carry = Reg::join(carries);
  return combiner.finish({Reg::join(results)});
}

void Emitter::finishReductions() {
  accumulators.remove_if(
      [](const auto &entry) { return entry.first.first->kind == Node::Scan; });
  int64_t width = getWidth(Axis::Rows);
  SmallVector<Partial> partials;
  for (auto &[key, state] : accumulators)
    for (int64_t lane : llvm::seq(width))
      partials.push_back({getCombiner(*key.first), getLane(state, lane)});
  team.allReduce(partials);

  ArrayRef<Partial> finished = partials;
  for (auto [reduce, row] : llvm::make_first_range(accumulators)) {
    Regs results;
    for (const auto &[combiner, state] : finished.take_front(width))
      results.push_back(combiner.finish(state));
    finished = finished.drop_front(width);
    evaluator.set(*reduce, {row}, Reg::join(results));
  }
}

/// One member stores for the team, once all have read what it overwrites.
void Emitter::storeRows(const Nodes &stores) {
  Reg first;
  if (schedule.getColumnThreads() > 1) {
    first = team.getMember().eq(0);
    if (llvm::any_of(stores, [&](const Node *store) {
          return getUpdatedArgument(graph.kernel,
                                    store->number -
                                        graph.kernel.getNumArguments())
              .has_value();
        }))
      builder.synchronize();
  }
  for (Slot slot : getSlots(/*withColumns=*/false))
    for (const Node *store : stores)
      evaluator.store(*store, slot, first);
}

void emitKernel(KernelBuilder &builder, KernelGraph &graph,
                ScheduleAttr schedule, Guards &guards) {
  Emitter(builder, graph, schedule, guards).run();
}

} // namespace fuser::fusion
