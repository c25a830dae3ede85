//===- Totals.h - Reductions across the rows of a kernel --------*- C++ -*-===//

#ifndef FUSER_LIB_CONVERSION_FUSIONTOGPU_TOTALS_H
#define FUSER_LIB_CONVERSION_FUSIONTOGPU_TOTALS_H

#include "Partials.h"

namespace fuser::fusion {

/// Each thread meets the same columns in all its rows. If they are held, it
/// sums them up in registers, and the block leaves one partial result.
/// Otherwise each team sums in a part of the workspace.
class Totals {
public:
  /// Starts the sums of these sweeps, before the first row.
  Totals(ThreadBlock &block, llvm::ArrayRef<Sweep> sweeps);

  void accumulate(Evaluator &evaluator, const Node &total, Slot slot);
  /// The registers, for a loop to carry.
  Regs &getSums() { return sums; }
  /// After the last row. It may reuse all shared memory.
  Partials publish();

private:
  /// Emits `body` for this thread's positions in the columns of each total.
  void
  forEachColumn(llvm::function_ref<void(const Node &, Slot, Reg, Reg)> body);
  Reg &getSum(const Node &total, Slot slot);
  Reg getPart() const;
  void combineTeams(const Node &total, Size memory);

  ThreadBlock &block;
  Partials partials;
  Regs sums;
};

} // namespace fuser::fusion

#endif // FUSER_LIB_CONVERSION_FUSIONTOGPU_TOTALS_H
