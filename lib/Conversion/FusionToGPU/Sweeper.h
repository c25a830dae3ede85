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
  explicit Sweeper(ThreadBlock &block)
      : block(block), evaluator(block.builder, block.graph, block.lanes),
        stage(block), totals(block) {}

  /// Loads what all rows share, once for a loop over them.
  void loadInvariants();
  /// `round` tells which of the stage's buffers has these rows.
  void enterRows(Reg tile, Reg round);
  /// Returns the states of its reductions, combined over the team.
  Accumulators sweepColumns(const Sweep &sweep);

  ThreadBlock &block;
  Evaluator evaluator;
  Stage stage;
  Totals totals;

private:
  void enterStep(const Columns &columns, Step step);
  void emitStep(const Nodes &needs, const Nodes &roots, const Columns &columns,
                Step step);
  void emitSlot(const Nodes &needs, const Nodes &roots, const Columns &columns,
                Slot slot);
  void emitOwnUpdates(const Nodes &needs, const Node &store);
  void startExchanges(const Nodes &needs, const Nodes &roots, Step step);
  void evaluate(const Node &node, Slot slot);
  void accumulate(const Node &reduce, const Columns &columns, Slot slot);
  Reg scan(const Node &node, Slot slot);
  void combineMembers();

  Reg rowTile, round;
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
