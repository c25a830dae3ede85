//===- Sweeper.h - The sweeps over a tile of rows ---------------*- C++ -*-===//

#ifndef FUSER_LIB_CONVERSION_FUSIONTOGPU_SWEEPER_H
#define FUSER_LIB_CONVERSION_FUSIONTOGPU_SWEEPER_H

#include "SharedTile.h"
#include "Stage.h"
#include "Totals.h"

namespace fuser::fusion {

/// The states of a sweep's reductions and scans, by node and row slot.
using Accumulators = llvm::MapVector<std::pair<const Node *, int64_t>, Regs>;

class Sweeper {
public:
  /// For the sweeps of one pass.
  Sweeper(ThreadBlock &block, llvm::ArrayRef<Sweep> sweeps)
      : block(block), evaluator(block.builder, block.graph, block.lanes),
        stage(block), totals(block, sweeps), sweeps(sweeps) {}

  /// Loads what all rows share, once for a loop over them.
  void loadInvariants();
  /// Starts the loads that have one element for each row of a later tile.
  Regs loadAhead(Reg tile);
  /// `buffer` tells which of the stage's buffers has these rows, and `ahead` is
  /// empty or what `loadAhead` gave for them.
  void enterRows(Reg tile, Reg buffer, llvm::ArrayRef<Reg> ahead = {});
  /// Returns the states of its reductions, combined over the team.
  Accumulators sweepColumns(const Sweep &sweep);

  ThreadBlock &block;
  Evaluator evaluator;
  Stage stage;
  Totals totals;
  /// If set, it runs once after the last reduction of these rows.
  std::function<void()> afterExchanges;

private:
  /// The loads of all sweeps whose positions need no lookup.
  Nodes getDirectLoads(bool perRow) const;
  void enterStep(const Columns &columns, Step step);
  /// Whether it is a load that has not been copied to shared memory.
  bool isInTensor(const Node &node) const;
  /// Starts the wanted loads, after whatever their positions need.
  void issueLoads(const Nodes &needs, llvm::ArrayRef<Slot> slots,
                  llvm::function_ref<bool(const Node &)> isWanted);
  void emitStep(const Nodes &needs, const Nodes &roots, const Columns &columns,
                Step step);
  void emitSlot(const Nodes &needs, const Nodes &roots, const Columns &columns,
                Slot slot);
  void emitOwnUpdates(const Nodes &needs, const Node &store);
  void startExchanges(const Nodes &needs, const Nodes &roots, Step step);
  void evaluate(const Node &node, Slot slot);
  void accumulate(const Node &reduce, const Columns &columns, Slot slot);
  Reg reduceGroups(const Node &group, Slot slot);
  Reg scan(const Node &node, Slot slot);
  void combineMembers();

  llvm::ArrayRef<Sweep> sweeps;
  Reg rowTile, buffer;
  Step current;
  Accumulators accumulators;
  /// The columns whose values the evaluator keeps from sweep to sweep.
  llvm::DenseSet<const Columns *> held;
  llvm::SmallVector<std::tuple<const Node *, Slot, Reg>> invariants;
  llvm::MapVector<const Node *, std::unique_ptr<SharedTile>> tiles;
  llvm::DenseMap<const Node *, Size> tileMemories;
};

} // namespace fuser::fusion

#endif // FUSER_LIB_CONVERSION_FUSIONTOGPU_SWEEPER_H
