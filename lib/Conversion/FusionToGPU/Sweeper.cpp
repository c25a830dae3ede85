//===- Sweeper.cpp - The sweeps over a tile of rows -----------------------===//
//
// In each sweep a thread:
//
// 1. Evaluates what does not depend on the column.
// 2. Walks its share of the columns in steps. A step issues all its loads
//    first, and then computes, accumulates and stores slot by slot.
// 3. Combines the accumulators with those of its team.
//
// Held columns take a single step, whose values the later sweeps find again.
//
//===----------------------------------------------------------------------===//

#include "Sweeper.h"

using namespace mlir;

namespace fuser::fusion {
namespace {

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

/// The nodes that `isWanted`, with all that they need of `nodes`.
Nodes getWithInputs(ArrayRef<const Node *> nodes,
                    function_ref<bool(const Node &)> isWanted) {
  DenseSet<const Node *> early;
  for (const Node *node : llvm::reverse(nodes))
    if (isWanted(*node) || early.contains(node)) {
      early.insert(node);
      early.insert_range(node->getInputs());
    }
  return llvm::filter_to_vector<6>(
      nodes, [&](const Node *node) { return early.contains(node); });
}

bool isLoad(const Node &node) { return node.kind == Node::Load; }

} // namespace

Nodes Sweeper::getDirectLoads(bool perRow) const {
  llvm::SetVector<const Node *> needs;
  for (const Sweep &sweep : sweeps)
    needs.insert_range(sweep.needs);
  return llvm::filter_to_vector<6>(needs, [&](const Node *node) {
    return isLoad(*node) && node->lookups.empty() && node->onRow == perRow &&
           !node->columns == perRow;
  });
}

void Sweeper::loadInvariants() {
  if (!block.schedule.getHeld())
    return;
  Evaluator first(block.builder, block.graph, block.lanes);
  block.enterRows(first, block.rowBlock);
  for (const Columns &columns : block.graph.columns) {
    block.forEachStep(columns, {}, [&](Step step, const Regs &) {
      block.enterStep(first, columns, step);
      return Regs();
    });
  }
  for (const Node *node : getDirectLoads(/*perRow=*/false)) {
    for (int64_t column : llvm::seq(block.schedule.getColumnUnroll())) {
      first.evaluate(*node, {0, column});
      invariants.emplace_back(node, Slot{0, column},
                              first.get(*node, {0, column}));
    }
  }
}

Regs Sweeper::loadAhead(Reg tile) {
  Evaluator later(block.builder, block.graph, block.lanes);
  block.enterRows(later, tile, /*mayBeBeyond=*/true);
  Regs values;
  for (const Node *load : getDirectLoads(/*perRow=*/true))
    for (Slot slot : block.getSlots(/*withColumns=*/false)) {
      later.evaluate(*load, slot);
      values.push_back(later.get(*load, slot));
    }
  return values;
}

void Sweeper::enterRows(Reg tile, Reg buffer, ArrayRef<Reg> ahead) {
  rowTile = tile;
  this->buffer = buffer;
  held.clear();
  block.enterRows(evaluator, tile);
  if (ahead.empty())
    return;
  for (const Node *load : getDirectLoads(/*perRow=*/true))
    for (Slot slot : block.getSlots(/*withColumns=*/false))
      evaluator.set(*load, slot, ahead.consume_front());
}

Accumulators Sweeper::sweepColumns(const Sweep &sweep) {
  const Columns &columns = *sweep.columns;
  Nodes needs, rowNeeds;
  for (const Node *node : sweep.needs)
    (node->columns ? needs : rowNeeds).push_back(node);
  SmallVector<Slot> rowSlots = block.getSlots(/*withColumns=*/false);
  issueLoads(rowNeeds, rowSlots, isLoad);
  for (const Node *node : rowNeeds)
    for (Slot slot : rowSlots)
      evaluate(*node, slot);

  if (!block.schedule.getHeld())
    stage.await();
  accumulators.clear();
  for (const Node *node : llvm::concat<const Node *const>(needs, sweep.roots))
    if (node->kind == Node::Reduce || node->kind == Node::Scan)
      for (Slot slot : rowSlots)
        accumulators[{node, slot.row}] = Combiner(*node).getEmpty(
            block.builder, getWidth(block.schedule, Axis::Rows));
  assign(accumulators, block.forEachStep(columns, flatten(accumulators),
                                         [&](Step step, const Regs &carried) {
                                           assign(accumulators, carried);
                                           emitStep(needs, sweep.roots, columns,
                                                    step);
                                           return flatten(accumulators);
                                         }));
  combineMembers();
  if (afterExchanges &&
      llvm::none_of(sweeps.drop_front(&sweep - sweeps.data() + 1),
                    std::mem_fn(&Sweep::hasReduction)))
    std::exchange(afterExchanges, nullptr)();
  return std::move(accumulators);
}

void Sweeper::enterStep(const Columns &columns, Step step) {
  current = step;
  // What is staged is cheaper to compute again than to keep in registers.
  if (block.schedule.getHeld() && !block.schedule.getStages() &&
      !held.insert(&columns).second)
    return;
  block.enterStep(evaluator, columns, step);
  for (auto [load, slot, value] : invariants)
    if (load->columns == &columns)
      evaluator.set(*load, slot, value);
}

void Sweeper::startExchanges(const Nodes &needs, const Nodes &roots,
                             Step step) {
  ScheduleAttr schedule = block.schedule;
  KernelBuilder &builder = block.builder;
  tiles.clear();
  for (const Node *node : llvm::concat<const Node *const>(needs, roots)) {
    std::optional<Exchange> how =
        planExchange(block.graph, schedule, block.guards, *node);
    if (!how || evaluator.get(*node, {}))
      continue;
    Size &memory = tileMemories[node];
    if (!memory)
      memory = builder.reserveShared(getTileBytes(schedule, *node, *how));
    tiles[node] = std::make_unique<SharedTile>(
        block, *node, *how, memory,
        rowTile * getTileExtent(schedule, Axis::Rows), step.start);
  }
  if (tiles.empty())
    return;
  // An earlier step may still be using the tiles.
  if (!schedule.getHeld() || schedule.getRowBlocks())
    builder.synchronize();
  for (auto &[node, tile] : tiles)
    if (isLoad(*node))
      tile->fill();
}

bool Sweeper::isInTensor(const Node &node) const {
  return isLoad(node) && !tiles.contains(&node) && !stage.holds(node);
}

void Sweeper::issueLoads(const Nodes &needs, ArrayRef<Slot> slots,
                         function_ref<bool(const Node &)> isWanted) {
  for (const Node *node : getWithInputs(needs, isWanted))
    for (Slot slot : slots)
      if (isInTensor(*node))
        evaluator.issue(*node, slot);
      else
        evaluate(*node, slot);
}

void Sweeper::emitStep(const Nodes &needs, const Nodes &roots,
                       const Columns &columns, Step step) {
  enterStep(columns, step);
  if (block.schedule.getOwners() > 1)
    return emitOwnUpdates(needs, *roots.front());

  // All loads from the tensors are on their way before any is awaited.
  SmallVector<Slot> slots = block.getSlots(/*withColumns=*/true);
  startExchanges(needs, roots, step);
  issueLoads(needs, slots, [&](const Node &node) {
    return isInTensor(node) && node.lookups.empty();
  });
  stage.await();
  if (llvm::any_of(tiles,
                   [](const auto &tile) { return isLoad(*tile.first); })) {
    commitCopies(block.builder);
    awaitCopies(block.builder, 0);
    block.builder.synchronize();
  }
  issueLoads(needs, slots, [&](const Node &node) { return isInTensor(node); });

  for (Slot slot : slots)
    emitSlot(needs, roots, columns, slot);

  if (llvm::any_of(tiles,
                   [](const auto &tile) { return !isLoad(*tile.first); }))
    block.builder.synchronize();
  for (auto &[node, tile] : tiles)
    if (!isLoad(*node))
      tile->drain();
}

void Sweeper::emitSlot(const Nodes &needs, const Nodes &roots,
                       const Columns &columns, Slot slot) {
  for (const Node *node : needs)
    evaluate(*node, slot);
  for (const Node *root : roots) {
    if (root->kind == Node::Reduce) {
      accumulate(*root, columns, slot);
    } else if (root->kind == Node::Total) {
      totals.accumulate(evaluator, *root, slot);
    } else if (tiles.contains(root)) {
      Access target = tiles[root]->at(slot);
      target.mask = evaluator.getMask(*root, slot);
      target.store(evaluator.get(*root->operands[0], slot));
    } else {
      evaluator.store(*root, slot, {});
    }
  }
}

/// Reads all indices of the step, and the updates only for this block's
/// targets.
void Sweeper::emitOwnUpdates(const Nodes &needs, const Node &store) {
  const Node &target = *store.lookups.front();
  SmallVector<Slot> slots = block.getSlots(/*withColumns=*/true);
  for (const Node *node :
       getWithInputs(needs, [&](const Node &node) { return &node == &target; }))
    for (Slot slot : slots)
      evaluate(*node, slot);
  for (Slot slot : slots) {
    Reg owner =
        evaluator.get(target, slot).resize(block.builder.getIndexType()) &
        (block.schedule.getOwners() - 1);
    when(owner.eq(block.part),
         [&] { emitSlot(needs, {&store}, *store.columns, slot); });
  }
}

void Sweeper::evaluate(const Node &node, Slot slot) {
  if (evaluator.get(node, slot))
    return;
  if (node.kind == Node::Scan)
    evaluator.set(node, slot, scan(node, slot));
  else if (node.kind == Node::Group)
    evaluator.set(node, slot, reduceGroups(node, slot));
  else if (stage.holds(node))
    evaluator.set(node, slot, stage.read(node, slot, current, buffer));
  else if (tiles.contains(&node))
    evaluator.set(node, slot,
                  tiles[&node]->at(slot, evaluator.getShift(slot)).load());
  else
    evaluator.evaluate(node, slot);
}

void Sweeper::accumulate(const Node &reduce, const Columns &columns,
                         Slot slot) {
  Combiner combiner(reduce);
  Regs element =
      llvm::map_to_vector<4>(reduce.operands, [&](const Node *operand) {
        return evaluator.get(*operand, slot);
      });
  Reg mask = evaluator.getColumnMask(columns, slot);
  Regs &total = accumulators[{&reduce, slot.row}];
  int64_t width = getWidth(block.schedule, Axis::Columns);
  const Node &position = *reduce.operands.back();
  total = width == 1 ? combiner.add(total, element, mask)
                     : combiner.fold(total, element, width, mask,
                                     position.kind == Node::Index &&
                                         block.lanes.isRun(position.index, 1));
}

Reg Sweeper::reduceGroups(const Node &group, Slot slot) {
  Combiner combiner(group);
  int64_t vector = block.schedule.getVector(), size = group.number;
  int64_t width = std::min(vector, size);
  Regs results;
  for (int64_t first = 0; first < vector; first += width) {
    Regs element = llvm::map_to_vector<4>(group.operands, [&](const Node *x) {
      return evaluator.get(*x, slot).slice(first, width);
    });
    Partial partial{combiner, combiner.fold(combiner.getEmpty(block.builder),
                                            element, width, {})};
    block.team.reduceInWarp(partial, size / width);
    results.append(width == vector ? 1 : width, combiner.finish(partial.state));
  }
  return Reg::join(results);
}

Reg Sweeper::scan(const Node &node, Slot slot) {
  Combiner combiner(node);
  Reg value = combiner.lift(evaluator.get(*node.operands[0], slot))[0].where(
      evaluator.getColumnMask(*node.columns, slot), 0);
  Reg &carry = accumulators[{&node, slot.row}][0];

  // The lanes are either the rows of separate scans, or the columns of one.
  Regs results, carries;
  for (int64_t row : llvm::seq(getWidth(block.schedule, Axis::Rows))) {
    Regs sums{value.lane(row)};
    for (int64_t column :
         llvm::seq<int64_t>(1, getWidth(block.schedule, Axis::Columns)))
      sums.push_back(sums.back() + value.lane(column));
    auto [before, total] = block.team.scan(sums.back());
    Reg start = carry.lane(row) + before;
    for (Reg sum : sums)
      results.push_back(start + sum);
    carries.push_back(carry.lane(row) + total);
  }
  carry = Reg::join(carries);
  return combiner.finish({Reg::join(results)});
}

void Sweeper::combineMembers() {
  accumulators.remove_if(
      [](const auto &entry) { return entry.first.first->kind == Node::Scan; });
  int64_t width = getWidth(block.schedule, Axis::Rows);
  SmallVector<Partial> partials;
  for (auto &[key, state] : accumulators)
    for (int64_t lane : llvm::seq(width))
      partials.push_back({Combiner(*key.first), getLane(state, lane)});
  block.team.allReduce(partials);

  ArrayRef<Partial> lanes = partials;
  for (Regs &state : llvm::make_second_range(accumulators)) {
    for (auto [number, field] : llvm::enumerate(state))
      field = Reg::join(llvm::map_to_vector(
          lanes.take_front(width),
          [&](const Partial &lane) { return lane.state[number]; }));
    lanes = lanes.drop_front(width);
  }
}

} // namespace fuser::fusion
