//===- Emitter.cpp - The passes of a kernel -------------------------------===//
//
// Usually a block or a cluster runs all sweeps over its rows, in the only pass.
// A second one finishes the totals, if there are any.
//
// Where independent blocks split the columns, only the end of a launch brings
// their results together. So each sweep is a pass, and a small one after it
// finishes its reductions.
//
//===----------------------------------------------------------------------===//

#include "Emitter.h"

#include "RowLoop.h"
#include "fuser/Dialect/Fusion/IR/Signature.h"

using namespace mlir;

namespace fuser::fusion {
namespace {

bool updatesArgument(const KernelGraph &graph, const Sweep &sweep) {
  func::FuncOp kernel = graph.kernel;
  return llvm::any_of(sweep.roots, [&](const Node *store) {
    return getUpdatedArgument(kernel, store->number - kernel.getNumArguments())
        .has_value();
  });
}

/// For a sweep that has one value for each team. One member stores, once all
/// have read what it overwrites. `isFirst` is null if there is only one.
void storeForTeam(const KernelGraph &graph, const Sweep &sweep,
                  Evaluator &evaluator, ArrayRef<Slot> slots, Team &team,
                  Reg isFirst) {
  for (const Node *node : sweep.needs)
    for (Slot slot : slots)
      evaluator.evaluate(*node, slot);
  if (isFirst && updatesArgument(graph, sweep))
    team.synchronize();
  for (Slot slot : slots)
    for (const Node *store : sweep.roots)
      evaluator.store(*store, slot, isFirst);
}

void storeForTeam(const KernelGraph &graph, const Sweep &sweep,
                  Finisher finisher) {
  storeForTeam(graph, sweep, finisher.evaluator, Slot(), finisher.team,
               finisher.team.getMember().eq(0));
}

void finishTotals(const ScheduledKernel &kernel, const Partials &totals) {
  const KernelGraph &graph = kernel.graph;
  for (const Sweep &sweep : graph.closingSweeps) {
    Partials own = totals;
    own.remove_if([&](const auto &total) {
      return total.first->columns != sweep.columns;
    });
    addFinishingPass(kernel, sweep.columns, own, [&](Finisher finisher) {
      storeForTeam(graph, sweep, finisher);
    });
  }
}

//===----------------------------------------------------------------------===//
// Whole rows
//===----------------------------------------------------------------------===//

void emitRows(Sweeper &sweeper) {
  ThreadBlock &block = sweeper.block;
  for (const Sweep &sweep : block.graph.sweeps) {
    if (sweep.columns) {
      for (auto &[key, state] : sweeper.sweepColumns(sweep))
        sweeper.evaluator.set(*key.first, {key.second},
                              Combiner(*key.first).finish(state));
      continue;
    }
    bool isAlone =
        block.schedule.getColumnThreads() * block.schedule.getCluster() == 1;
    storeForTeam(block.graph, sweep, sweeper.evaluator,
                 block.getSlots(/*withColumns=*/false), block.team,
                 isAlone ? Reg()
                         : block.team.getMember().eq(0) & block.part.eq(0));
  }
}

void emitWhole(const ScheduledKernel &kernel) {
  const KernelGraph &graph = kernel.graph;
  Partials totals;
  Size blocks = kernel.geometry.numRowBlocks * kernel.geometry.numParts;
  kernel.builder.addPass(blocks, graph.closingSweeps.empty(), [&] {
    ThreadBlock block(kernel);
    Sweeper sweeper(block, graph.sweeps);
    forEachRowTile(sweeper, [&] { emitRows(sweeper); });
    totals = sweeper.totals.publish();
    block.team.finishExchanges();
  });

  finishTotals(kernel, totals);
}

//===----------------------------------------------------------------------===//
// Split rows
//===----------------------------------------------------------------------===//

class SplitEmitter {
public:
  explicit SplitEmitter(const ScheduledKernel &kernel)
      : kernel(kernel), graph(kernel.graph), builder(kernel.builder) {}

  void run();

private:
  Partials addSweepPass(const Sweep &sweep);
  void saveResults(const Partials &finished, Finisher finisher);
  void restoreResults(Evaluator &evaluator, ArrayRef<Slot> slots);

  const ScheduledKernel &kernel;
  const KernelGraph &graph;
  KernelBuilder &builder;
  int64_t rowWidth = getWidth(kernel.schedule, Axis::Rows);
  /// Of the reductions that earlier passes have finished.
  Partials results;
  Partials totals;
};

void SplitEmitter::restoreResults(Evaluator &evaluator, ArrayRef<Slot> slots) {
  for (auto &[reduce, array] : results)
    for (Slot slot : slots) {
      Reg row = evaluator.getIndices(nullptr, slot).getAllLanes(graph.row);
      evaluator.set(
          *reduce, slot,
          array.load(row.like(0), row, evaluator.getRowMask(slot)).front());
    }
}

void SplitEmitter::saveResults(const Partials &finished, Finisher finisher) {
  auto [team, evaluator] = finisher;
  Reg row = evaluator.getIndices(nullptr, {}).getAllLanes(graph.row);
  for (const Node *reduce : llvm::make_first_range(finished)) {
    Regs value{evaluator.get(*reduce, {})};
    results
        .try_emplace(reduce, builder, value, Size::get(builder.getContext(), 1),
                     graph.numRows, rowWidth)
        .first->second.store(
            value, row.like(0), row,
            both(evaluator.getRowMask({}), team.getMember().eq(0)));
  }
}

Partials SplitEmitter::addSweepPass(const Sweep &sweep) {
  Partials partials;
  Size parts = kernel.geometry.numParts;
  bool isOnly = graph.sweeps.size() == 1 && !sweep.hasReduction() &&
                graph.closingSweeps.empty();
  builder.addPass(kernel.geometry.numRowBlocks * parts, isOnly, [&] {
    ThreadBlock block(kernel);
    // What the pass before read last is still in the cache.
    block.walksBackward = (&sweep - graph.sweeps.data()) % 2;
    Sweeper sweeper(block, sweep);
    Evaluator &evaluator = sweeper.evaluator;
    forEachRowTile(sweeper, [&] {
      restoreResults(evaluator, block.getSlots(/*withColumns=*/false));
      for (auto &[key, state] : sweeper.sweepColumns(sweep)) {
        Slot slot{key.second};
        partials
            .try_emplace(key.first, builder, state, parts, graph.numRows,
                         rowWidth)
            .first->second.store(
                state, block.part,
                evaluator.getIndices(nullptr, slot).getAllLanes(graph.row),
                both(evaluator.getRowMask(slot), block.team.getMember().eq(0)));
      }
    });
    for (const auto &total : sweeper.totals.publish())
      totals.insert(total);
  });
  return partials;
}

void SplitEmitter::run() {
  ArrayRef<Sweep> sweeps = graph.sweeps;
  const Sweep *rowStores =
      sweeps.back().columns ? nullptr : &sweeps.consume_back();
  while (!sweeps.empty()) {
    Partials partials = addSweepPass(sweeps.consume_front());
    // The rows' own results need no pass to themselves, unless they would
    // overwrite what a later sweep reads.
    bool storesRows =
        rowStores && llvm::none_of(sweeps, std::mem_fn(&Sweep::hasReduction)) &&
        (sweeps.empty() ||
         (!partials.empty() && !updatesArgument(graph, *rowStores)));
    if (partials.empty() && !storesRows)
      continue;
    addFinishingPass(kernel, nullptr, partials, [&](Finisher finisher) {
      restoreResults(finisher.evaluator, Slot());
      if (!sweeps.empty())
        saveResults(partials, finisher);
      if (storesRows)
        storeForTeam(graph, *std::exchange(rowStores, nullptr), finisher);
    });
  }
  finishTotals(kernel, totals);
}

} // namespace

void emitKernel(KernelBuilder &builder, KernelGraph &graph,
                ScheduleAttr schedule, Guards &guards) {
  ScheduledKernel kernel{builder, graph, schedule, guards};
  if (schedule.getSplit())
    SplitEmitter(kernel).run();
  else
    emitWhole(kernel);
}

} // namespace fuser::fusion
