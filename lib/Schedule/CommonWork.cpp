//===- CommonWork.cpp - Concats of related tensors ------------------------===//

#include "CommonWork.h"

#include "llvm/ADT/SetOperations.h"

using namespace mlir;

namespace fuser::fusion {

/// The tensor, and all that it is computed from.
static DenseSet<Value> getSources(Value tensor) {
  SetVector<Value> sources;
  sources.insert(tensor);
  for (size_t next = 0; next < sources.size(); ++next)
    if (Operation *op = sources[next].getDefiningOp())
      sources.insert_range(op->getOperands());
  return {llvm::from_range, sources};
}

bool haveCommonWork(ConcatOp concat) {
  if (!llvm::all_equal(concat.getInputs().getTypes()))
    return false;
  Value first = concat.getInputs().front();
  DenseSet<Value> shared = getSources(first), all = shared;
  for (Value input : concat.getInputs().drop_front()) {
    DenseSet<Value> sources = getSources(input);
    llvm::set_intersect(shared, sources);
    llvm::set_union(all, sources);
  }
  Size elements = getTensorType(first).getNumElements();
  auto isOwnArgument = [&](Value value) {
    return isa<BlockArgument>(value) && !shared.contains(value);
  };
  return llvm::none_of(all, isOwnArgument) &&
         llvm::any_of(shared, [&](Value value) {
           auto type = dyn_cast<TensorType>(value.getType());
           return type && type.getNumElements() == elements;
         });
}

} // namespace fuser::fusion
