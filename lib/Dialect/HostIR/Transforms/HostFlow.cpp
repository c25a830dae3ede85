//===- HostFlow.cpp - The dataflow of a host function ---------------------===//

#include "HostFlow.h"

#include "fuser/Dialect/Fusion/IR/Signature.h"
#include "fuser/Dialect/Fusion/IR/Strides.h"
#include "fuser/Dialect/HostIR/Transforms/BufferLifetimes.h"

using namespace mlir;

namespace fuser::hostir {

using fusion::Size;
using memory::BufferId;

bool isHostFunction(func::FuncOp function) {
  return function.getBody().hasOneBlock() && !fusion::isKernel(function) &&
         llvm::none_of(function.getArgumentTypes(),
                       llvm::IsaPred<fusion::TensorType>) &&
         llvm::all_of(function.front(), [](Operation &op) {
           return isa_and_present<HostIRDialect>(op.getDialect()) ||
                  isa<fusion::ScalarOp, fusion::SizeOp, func::ReturnOp>(op);
         });
}

Size getBytes(BufferType type, fusion::SizeFacts &facts) {
  Size elements = type.getTensor().getNumElements();
  if (!fusion::isDense(type.getShape(), type.getStrides())) {
    Size one = Size::get(type.getContext(), 1), span = one;
    for (auto [size, stride] : llvm::zip(type.getShape(), type.getStrides()))
      span = span + (size - 1) * (facts.getRange(stride).min < 0
                                      ? max(stride, -stride)
                                      : stride);
    elements = span * min(elements, one);
  }
  return elements * static_cast<int64_t>(sizeOf(type.getTensor().getDType()));
}

HostFlow::HostFlow(func::FuncOp function,
                   function_ref<bool(Operation *)> isRepeatable)
    : steps{nullptr} {
  memory::DataflowBuilder builder;
  auto define = [&](mlir::Value value) {
    buffers.push_back(value);
    bool isOwned =
        isa<BufferType>(value.getType()) && Lifetime{value}.isOwned();
    // The caller may hold on to what it resumes with.
    bool isEvictable = !value.getDefiningOp<SuspendOp>();
    return numbers[value] = builder.addBuffer(isOwned, isEvictable);
  };
  for (BlockArgument argument : function.getArguments())
    builder.enter(define(argument));
  for (auto [argument, first] : fusion::getOverlapGroups(function))
    numbers[argument] = cast<BlockArgument>(first).getArgNumber();

  auto addStep = [&](Operation *op) {
    SmallVector<BufferId> reads, writes;
    for (OpOperand &use : op->getOpOperands())
      (isWrite(use) ? writes : reads).push_back(numbers.at(use.get()));
    for (mlir::Value result : op->getResults())
      writes.push_back(define(result));
    using Kind = memory::Task::Kind;
    Kind kind = isa<SuspendOp>(op) ? Kind::Suspend
                : isa<CallOp>(op)  ? Kind::Call
                                   : Kind::Compute;
    if (auto recipe = dyn_cast<RecipeOp>(op->getParentOp());
        recipe && recipe.getSpare())
      builder.addSpare(reads, writes.front());
    else
      builder.addTask(kind, reads, writes, isRepeatable && isRepeatable(op));
    steps.push_back(op);
  };
  function.front().walk([&](Operation *op) {
    if (isa<CallOp, ItemOp, LaunchOp, MatmulOp, SuspendOp>(op)) {
      addStep(op);
    } else if (isa<DeallocOp, ReleaseOp>(op)) {
      builder.free(numbers.at(op->getOperand(0)));
    } else if (isa<EvictOp, RestoreOp, ViewOp>(op)) {
      BufferId buffer = numbers.at(op->getOperand(0));
      numbers[op->getResult(0)] = buffer;
      if (isa<EvictOp>(op))
        evicted[op] = builder.getContent(buffer);
    } else if (!isa<RecipeOp>(op)) {
      llvm::for_each(op->getResults(), define);
    }
  });
  steps.push_back(function.front().getTerminator());
  flow = builder.finishPhase();
}

} // namespace fuser::hostir
