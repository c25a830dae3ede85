//===- ThreadBlock.h - The rows and columns that a block walks --*- C++ -*-===//

#ifndef FUSER_LIB_CONVERSION_FUSIONTOGPU_THREADBLOCK_H
#define FUSER_LIB_CONVERSION_FUSIONTOGPU_THREADBLOCK_H

#include "Evaluator.h"
#include "Team.h"
#include "fuser/Schedule/Geometry.h"

namespace fuser::fusion {

/// A kernel under a valid schedule.
struct ScheduledKernel {
  KernelBuilder &builder;
  KernelGraph &graph;
  ScheduleAttr schedule;
  Guards &guards;
  Geometry geometry{graph, schedule};
};

/// A tile of columns.
struct Step {
  Reg start;
  /// How many steps of this block come before it.
  Reg number;
  /// Whether all of it is known to lie inside the row.
  bool isInterior = false;
};

/// A block in a pass that follows the schedule.
class ThreadBlock : public ScheduledKernel {
public:
  explicit ThreadBlock(const ScheduledKernel &kernel);

  /// This thread's positions in the tile that begins at `start`. Those from
  /// `reach` on may lie outside.
  llvm::SmallVector<Coordinate> getCoordinates(Axis axis, Reg start,
                                               int64_t reach = 0) const;
  llvm::SmallVector<Slot> getSlots(bool withColumns) const;

  /// Moves an evaluator to a tile of rows, which exists unless `mayBeBeyond`.
  void enterRows(Evaluator &evaluator, Reg tile,
                 bool mayBeBeyond = false) const;
  void enterStep(Evaluator &evaluator, const Columns &columns, Step step) const;
  /// Emits `body` for this block's share of the columns, carrying values along.
  Regs forEachStep(const Columns &columns, const Regs &initial,
                   llvm::function_ref<Regs(Step, const Regs &)> body);

  Lanes lanes;
  Team team;
  /// Its place in the grid.
  Reg rowBlock, part;
  /// Whether its steps start at the end of the columns.
  bool walksBackward = false;
};

} // namespace fuser::fusion

#endif // FUSER_LIB_CONVERSION_FUSIONTOGPU_THREADBLOCK_H
