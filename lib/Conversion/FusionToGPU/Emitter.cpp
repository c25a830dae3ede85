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

#include "Sweeper.h"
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

//===----------------------------------------------------------------------===//
// Whole rows
//===----------------------------------------------------------------------===//

void emitRows(Sweeper &sweeper, Reg tile, Reg round,
              ArrayRef<Reg> loaded = {}) {
  ThreadBlock &block = sweeper.block;
  int64_t stages = block.schedule.getStages();
  if (stages) {
    // The buffer before this round's is the one that has just become free.
    Reg ahead =
        block.builder.getSize(block.geometry.numRowBlocks) * (stages - 1);
    sweeper.stage.fill(tile + ahead,
                       (round - 1).where(round.gt(0), stages - 1));
  }
  sweeper.enterRows(tile, round, loaded);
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

void loopOverRows(Sweeper &sweeper) {
  ThreadBlock &block = sweeper.block;
  KernelBuilder &builder = block.builder;
  int64_t stages = block.schedule.getStages();
  Reg step = builder.getSize(block.geometry.numRowBlocks);
  for (int64_t round = 0; round + 1 < stages; ++round)
    sweeper.stage.fill(block.rowBlock + step * round, step.like(round));
  sweeper.loadInvariants();

  // The loop carries its two counters, the next rows' own loads, and the sums.
  Regs &sums = sweeper.totals.getSums();
  auto pack = [&](Reg round, Reg parity, const Regs &loaded) {
    Regs carried{round, parity};
    carried.append(loaded);
    carried.append(sums);
    return carried;
  };
  auto iterate = [&](Reg tile, const Regs &carried) {
    ArrayRef<Reg> rest = carried;
    Reg round = rest.consume_front(), parity = rest.consume_front();
    sums.assign(rest.take_back(sums.size()));
    Regs next = sweeper.loadAhead(tile + step);
    block.team.alternate(parity);
    emitRows(sweeper, tile, stages > 1 ? round : step.like(0),
             rest.drop_back(sums.size()));
    return pack((round + 1).where(round.lt(stages - 1), 0), parity ^ 1, next);
  };
  Regs last =
      loop(block.rowBlock, builder.getSize(block.geometry.numRowTiles), step,
           pack(step.like(0), builder.getThread().like(0),
                sweeper.loadAhead(block.rowBlock)),
           iterate);
  sums.assign(ArrayRef(last).take_back(sums.size()));
  if (stages > 1)
    awaitCopies(builder, 0);
}

void emitWhole(const ScheduledKernel &kernel) {
  const KernelGraph &graph = kernel.graph;
  Partials totals;
  Size blocks = kernel.geometry.numRowBlocks * kernel.geometry.numParts;
  kernel.builder.addPass(blocks, graph.closingSweeps.empty(), [&] {
    ThreadBlock block(kernel);
    Sweeper sweeper(block);
    if (kernel.schedule.getRowBlocks())
      loopOverRows(sweeper);
    else
      emitRows(sweeper, block.rowBlock, kernel.builder.getIndex(0));
    totals = sweeper.totals.publish();
    block.team.finishExchanges();
  });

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
};

bool hasReduction(const Sweep &sweep) {
  return llvm::any_of(
      sweep.roots, [](const Node *root) { return root->kind == Node::Reduce; });
}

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
  bool isOnly = graph.sweeps.size() == 1 && !hasReduction(sweep);
  builder.addPass(kernel.geometry.numRowBlocks * parts, isOnly, [&] {
    ThreadBlock block(kernel);
    // What the pass before read last is still in the cache.
    block.walksBackward = (&sweep - graph.sweeps.data()) % 2;
    Sweeper sweeper(block);
    Evaluator &evaluator = sweeper.evaluator;
    sweeper.enterRows(block.rowBlock, {});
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
    bool storesRows = rowStores && llvm::none_of(sweeps, hasReduction) &&
                      (sweeps.empty() || (!partials.empty() &&
                                          !updatesArgument(graph, *rowStores)));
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
