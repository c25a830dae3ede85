//===- VerifyLifetimes.cpp - Check that buffers are live when used --------===//
//
// For each allocation or argument, together with its views:
//
// 1. If it is freed or evicted, the function must own it, the op must name the
//    buffer itself, and nothing may follow.
// 2. If it is not, the caller must own it or receive it.
// 3. If the caller owns it and it is written, it must be a result.
// 4. If the caller shares it through a suspension, it must stay as it is.
// 5. If the function allocates it, a write must come first.
//
// Each ticket must be taken once, and each recipe must write what it is for.
//
//===----------------------------------------------------------------------===//

#include "HostFlow.h"
#include "fuser/Dialect/Fusion/IR/Signature.h"
#include "fuser/Dialect/HostIR/Transforms/BufferLifetimes.h"
#include "fuser/Dialect/HostIR/Transforms/Passes.h"

using namespace mlir;

namespace fuser::hostir {
#define GEN_PASS_DEF_VERIFYLIFETIMESPASS
#include "fuser/Dialect/HostIR/Transforms/Passes.h.inc"

namespace {

LogicalResult verifyFree(const Lifetime &life, OpOperand &free) {
  Operation *dealloc = free.getOwner();
  StringRef verb = isa<EvictOp>(dealloc) ? "evicts" : "frees";
  if (free.get() != life.buffer)
    return dealloc->emitOpError(verb) << " a view instead of its buffer";
  if (!life.isOwned())
    return dealloc->emitOpError(verb) << " an argument that is not donated";
  if (life.uses.back() == &free)
    return success();

  OpOperand &late = **std::next(llvm::find(life.uses, &free));
  InFlightDiagnostic error = late.getOwner()->emitOpError();
  StringRef state = isa<EvictOp>(dealloc) ? "evicted" : "freed";
  if (isa<DeallocOp>(late.getOwner()) && isa<DeallocOp>(dealloc))
    error << "frees a buffer twice";
  else if (isWrite(late))
    error << "writes operand " << late.getOperandNumber()
          << ", which is not allocated";
  else
    error << "uses operand " << late.getOperandNumber() << " after it is "
          << state;
  error.attachNote(dealloc->getLoc()) << state << " here";
  return error;
}

LogicalResult verifyTicket(const Lifetime &life) {
  if (!life.buffer.getDefiningOp<EvictOp>())
    return emitError(life.buffer.getLoc(),
                     "expected a ticket from hostir.evict");
  if (life.uses.empty())
    return emitError(life.buffer.getLoc(),
                     "this ticket leaks: it is neither restored nor released");
  for (OpOperand *use : life.uses)
    if (!isa<ReleaseOp, RestoreOp>(use->getOwner()))
      return use->getOwner()->emitOpError(
          "takes a ticket, which only a restore or a release can");
  if (life.uses.size() == 1)
    return success();
  InFlightDiagnostic error =
      life.uses[1]->getOwner()->emitOpError("takes a ticket twice");
  error.attachNote(life.uses[0]->getOwner()->getLoc()) << "first taken here";
  return error;
}

LogicalResult verifyShared(const Lifetime &life) {
  bool isHandedOut = false;
  bool isReceived = life.buffer.getDefiningOp<SuspendOp>();
  for (OpOperand *use : life.uses) {
    Operation *op = use->getOwner();
    if ((isHandedOut || isReceived) && isWrite(*use))
      return op->emitOpError("writes a buffer that the caller can reach");
    if ((isHandedOut && isa<DeallocOp, EvictOp>(op)) ||
        (isReceived && isa<EvictOp>(op)))
      return op->emitOpError("takes away a buffer that the caller can reach");
    isHandedOut |= isa<SuspendOp>(op);
  }
  return success();
}

LogicalResult verifyWritten(const Lifetime &life) {
  const auto *first = llvm::find_if(life.uses, [](OpOperand *use) {
    return !isa<DeallocOp, ViewOp>(use->getOwner());
  });
  if (!life.buffer.getDefiningOp<AllocOp>() || first == life.uses.end())
    return success();
  OpOperand *write = life.findWrite();
  if (write && write->getOwner() == (*first)->getOwner())
    return success();
  return (*first)->getOwner()->emitOpError("uses operand ")
         << (*first)->getOperandNumber() << ", which nothing has written";
}

LogicalResult verifySignature(func::FuncOp function) {
  if (llvm::any_of(llvm::concat<const Type>(function.getArgumentTypes(),
                                            function.getResultTypes()),
                   llvm::IsaPred<RecipeType>))
    return function.emitOpError("cannot take or return a recipe");
  for (unsigned i : llvm::seq(function.getNumArguments()))
    if (function.getArgAttr(i, fusion::donatedName) &&
        function.getArgAttr(i, fusion::overlapsName))
      return function.emitOpError("cannot be donated argument ")
             << i << ", which may overlap others";
  return success();
}

LogicalResult verifyLifetime(const Lifetime &life) {
  if (isa<TicketType>(life.buffer.getType()))
    return verifyTicket(life);
  if (failed(verifyShared(life)))
    return failure();
  if (OpOperand *free = life.findFree())
    return verifyFree(life, *free);
  if (life.isReturned() || (life.isOwned() && life.findHandOut()))
    return success();
  if (life.isOwned())
    return emitError(life.buffer.getLoc(),
                     "this buffer leaks: it is neither freed nor returned");
  if (OpOperand *write = life.findWrite())
    return write->getOwner()->emitOpError(
        "writes an argument that is neither donated nor returned");
  return success();
}

bool standsIn(const memory::Task &spare, const memory::Task &task) {
  return !spare.writes.empty() &&
         llvm::is_contained(task.writes, spare.writes.front()) &&
         llvm::all_of(spare.reads, [&](memory::ContentId read) {
           return llvm::is_contained(task.reads, read) ||
                  llvm::is_contained(task.writes, read);
         });
}

LogicalResult verifyRecipes(func::FuncOp function) {
  if (!isHostFunction(function) || function.getOps<RecipeOp>().empty())
    return success();
  HostFlow host(function);
  auto isWriter = [&](mlir::Value recipe, memory::ContentId content) {
    auto op = recipe.getDefiningOp<RecipeOp>();
    return op && content != memory::none &&
           host.steps[host.flow.contents[content].recipe] == op.getStep();
  };
  for (EvictOp evict : function.getOps<EvictOp>())
    if (evict.getRecipe() &&
        !isWriter(evict.getRecipe(), host.evicted.at(evict)))
      return evict.emitOpError(
          "expected the recipe of the step that last wrote the buffer");

  const memory::Task *lastRun = &host.flow.tasks.front();
  for (auto [step, task] : llvm::zip(host.steps, host.flow.tasks)) {
    auto recipe =
        dyn_cast_if_present<RecipeOp>(step ? step->getParentOp() : nullptr);
    if (!task.isSpare)
      lastRun = &task;
    else if (!standsIn(task, *lastRun))
      return recipe.emitOpError(
          "expected a spare step to use only what the step before it does, and "
          "to write one of its new allocations");
    if (!recipe)
      continue;
    for (OpOperand &source : recipe->getOpOperands())
      if (llvm::none_of(task.reads, std::bind_front(isWriter, source.get())))
        return recipe.emitOpError("expected operand ")
               << source.getOperandNumber()
               << " to be the recipe of something that the step reads";
  }
  return success();
}

struct VerifyLifetimesPass final
    : impl::VerifyLifetimesPassBase<VerifyLifetimesPass> {
  void runOnOperation() override {
    if (failed(verifyLifetimes(getOperation())))
      signalPassFailure();
    markAllAnalysesPreserved();
  }
};

} // namespace

LogicalResult verifyLifetimes(func::FuncOp function) {
  bool isValid = succeeded(verifySignature(function));
  for (const Lifetime &life : findLifetimes(function))
    isValid &=
        succeeded(verifyLifetime(life)) && succeeded(verifyWritten(life));
  return success(isValid && succeeded(verifyRecipes(function)));
}

} // namespace fuser::hostir
