//===- BufferLifetimes.cpp - Who uses each allocation ---------------------===//

#include "fuser/Dialect/HostIR/Transforms/BufferLifetimes.h"

#include "fuser/Dialect/Fusion/IR/Signature.h"
#include "fuser/Dialect/HostIR/IR/HostIROps.h"

using namespace mlir;

namespace fuser::hostir {

bool isWrite(OpOperand &use) {
  SmallVector<MemoryEffects::EffectInstance> effects;
  if (auto op = dyn_cast<MemoryEffectOpInterface>(use.getOwner()))
    op.getEffects(effects);
  return llvm::any_of(effects, [&](MemoryEffects::EffectInstance &effect) {
    return isa<MemoryEffects::Write>(effect.getEffect()) &&
           effect.getEffectValue<OpOperand *>() == &use;
  });
}

static OpOperand *findUse(ArrayRef<OpOperand *> uses,
                          function_ref<bool(OpOperand &)> matches) {
  const auto *found =
      llvm::find_if(uses, [&](OpOperand *use) { return matches(*use); });
  return found == uses.end() ? nullptr : *found;
}

bool Lifetime::isOwned() const {
  auto argument = dyn_cast<BlockArgument>(buffer);
  return !argument ||
         cast<func::FuncOp>(argument.getOwner()->getParentOp())
             .getArgAttr(argument.getArgNumber(), fusion::donatedName);
}

bool Lifetime::isReturned() const {
  return !uses.empty() && isa<func::ReturnOp>(uses.back()->getOwner());
}

OpOperand *Lifetime::findHandOut() const {
  return findUse(uses,
                 [](OpOperand &use) { return isa<SuspendOp>(use.getOwner()); });
}

OpOperand *Lifetime::findFree() const {
  return findUse(uses, [](OpOperand &use) {
    return isa<DeallocOp, EvictOp, ReleaseOp, RestoreOp>(use.getOwner());
  });
}

OpOperand *Lifetime::findWrite() const { return findUse(uses, isWrite); }

SmallVector<Lifetime> findLifetimes(func::FuncOp function) {
  SmallVector<Lifetime> lifetimes;
  if (!function.getBody().hasOneBlock())
    return lifetimes;
  DenseMap<mlir::Value, size_t> positions;
  auto define = [&](ValueRange values) {
    for (mlir::Value value : values) {
      if (!isa<BufferType, TicketType>(value.getType()))
        continue;
      positions[value] = lifetimes.size();
      lifetimes.push_back({value});
    }
  };

  define(function.getArguments());
  function.front().walk([&](Operation *op) {
    for (OpOperand &use : op->getOpOperands())
      if (auto found = positions.find(use.get()); found != positions.end())
        lifetimes[found->second].uses.push_back(&use);
    if (auto view = dyn_cast<ViewOp>(op))
      positions.insert({view, positions.lookup(view.getSource())});
    else
      define(op->getResults());
  });
  return lifetimes;
}

} // namespace fuser::hostir
