//===- Partials.h - Reductions that a later pass finishes -------*- C++ -*-===//

#ifndef FUSER_LIB_CONVERSION_FUSIONTOGPU_PARTIALS_H
#define FUSER_LIB_CONVERSION_FUSIONTOGPU_PARTIALS_H

#include "ThreadBlock.h"

namespace fuser::fusion {

/// Values in the workspace, by part and by output, with an array for each
/// field.
class WorkspaceArray {
public:
  /// Unless `run` is 1, positions with several lanes are always that many
  /// neighbours, from a multiple of it.
  WorkspaceArray(KernelBuilder &builder, const Regs &like, Size numParts,
                 Size numOutputs, int64_t run);

  /// `output` has a position for each lane.
  Regs load(Reg part, Reg output, Reg mask) const;
  void store(const Regs &values, Reg part, Reg output, Reg mask) const;

  Size numParts;

private:
  Access getAccess(size_t field, Reg part, Reg output, Reg mask) const;

  KernelBuilder *builder;
  int64_t run;
  Size stride;
  llvm::SmallVector<std::pair<mlir::Type, Size>, 3> fields;
};

/// The states that the parts of a grid have left of some reductions.
using Partials = llvm::MapVector<const Node *, WorkspaceArray>;

/// A team of a pass that finishes reductions. It has one output, with one lane.
struct Finisher {
  Team &team;
  Evaluator &evaluator;
};

/// Adds a pass with a team for each row, or for each of `columns` if given. The
/// team combines `partials`, gives their nodes values, and goes on with `body`.
void addFinishingPass(const ScheduledKernel &kernel, const Columns *columns,
                      const Partials &partials,
                      llvm::function_ref<void(Finisher)> body);

} // namespace fuser::fusion

#endif // FUSER_LIB_CONVERSION_FUSIONTOGPU_PARTIALS_H
