//===- Indices.h - The values of indices at one position --------*- C++ -*-===//

#ifndef FUSER_LIB_CONVERSION_FUSIONTOGPU_INDICES_H
#define FUSER_LIB_CONVERSION_FUSIONTOGPU_INDICES_H

#include "KernelBuilder.h"
#include "fuser/Schedule/Lanes.h"

namespace fuser::fusion {

/// Emits indices. The host evaluates all parts that hold no variable.
class Indices {
public:
  /// Gives a variable's value: for a row or a column, that in the first lane.
  using Variables = std::function<Reg(Atom)>;

  Indices(KernelBuilder &builder, IndexSpace &space, Lanes &lanes,
          Variables variables)
      : builder(builder), space(space), lanes(lanes),
        variables(std::move(variables)) {}

  Reg getAllLanes(Size index) { return emit(index, /*allLanes=*/true); }
  /// The index must be uniform or a run.
  Reg getFirstLane(Size index) { return emit(index, /*allLanes=*/false); }
  /// Whether no condition is negative; null if there are none.
  Reg getMask(llvm::ArrayRef<Size> conditions);

private:
  Reg emit(Size index, bool allLanes);
  Reg emit(Atom atom, bool allLanes);

  KernelBuilder &builder;
  IndexSpace &space;
  Lanes &lanes;
  Variables variables;
  llvm::DenseMap<Atom, Reg> quotients;
};

} // namespace fuser::fusion

#endif // FUSER_LIB_CONVERSION_FUSIONTOGPU_INDICES_H
