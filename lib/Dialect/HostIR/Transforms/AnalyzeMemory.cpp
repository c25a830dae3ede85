//===- AnalyzeMemory.cpp - Live bytes, as expressions ---------------------===//
//
// One walk adds and subtracts the bytes of buffers as polynomials. The peak is
// the maximum of that sum over the steps. The floor is the maximum of what
// cannot be evicted: the buffers that a step uses, and those that the caller
// can reach.
//
//===----------------------------------------------------------------------===//

#include "HostFlow.h"
#include "fuser/Dialect/Fusion/IR/Signature.h"
#include "fuser/Dialect/HostIR/Transforms/BufferLifetimes.h"
#include "fuser/Dialect/HostIR/Transforms/Passes.h"

#include "llvm/ADT/SetVector.h"

using namespace mlir;

namespace fuser::hostir {
#define GEN_PASS_DEF_ANALYZEMEMORYPASS
#include "fuser/Dialect/HostIR/Transforms/Passes.h.inc"

namespace {

using fusion::Size;

/// The greatest of many sizes, without those that another is known to cover.
class Maximum {
public:
  explicit Maximum(fusion::SizeFacts &facts) : facts(facts) {}

  void add(Size size) {
    // Comparing with only the latest keeps the time linear.
    constexpr size_t window = 32;
    MutableArrayRef<Size> recent = MutableArrayRef(sizes).take_back(window);
    if (llvm::any_of(recent, [&](Size other) {
          return facts.isLessEqual(size, other) == true;
        }))
      return;
    sizes.erase(std::remove_if(recent.begin(), recent.end(),
                               [&](Size other) {
                                 return facts.isLessEqual(other, size) == true;
                               }),
                sizes.end());
    sizes.push_back(size);
  }

  Size get() const { return combine(sizes); }

private:
  /// A balanced tree, since sizes may nest only so deep.
  static Size combine(ArrayRef<Size> sizes) {
    size_t half = sizes.size() / 2;
    return half == 0 ? sizes.front()
                     : max(combine(sizes.take_front(half)),
                           combine(sizes.drop_front(half)));
  }

  fusion::SizeFacts &facts;
  SmallVector<Size> sizes;
};

class Analysis {
public:
  explicit Analysis(func::FuncOp function)
      : function(function), host(function), facts(function), peak(facts),
        floor(facts), zero(Size::get(function.getContext(), 0)), live(zero),
        sharedBytes(zero) {}

  LogicalResult run() {
    bindsSymbols(function.getArgumentTypes());
    for (unsigned i : llvm::seq(function.getNumArguments()))
      if (auto size = function.getArgAttrOfType<Size>(i, fusion::sizeName))
        size.walkSymbols([&](StringAttr name) { bound.insert(name); });
    live = getBytes(function.getArguments());
    peak.add(live);
    floor.add(live);
    function.front().walk([&](Operation *op) { visit(op); });

    Size most = peak.get(), least = floor.get();
    if (most.isOverflow() || least.isOverflow())
      return emitError(function.getLoc(),
                       "the peak overflows 64 bits or has too many terms");
    function->setDiscardableAttr(peakName, most);
    function->setDiscardableAttr(floorName, least);
    return success();
  }

private:
  mlir::Value getBuffer(mlir::Value value) const {
    return host.buffers[host.numbers.at(value)];
  }

  /// Of the owned buffers behind the values, each once, unless the caller
  /// shares it.
  Size getBytes(ValueRange values) {
    llvm::SmallSetVector<mlir::Value, 8> buffers;
    for (mlir::Value value : values)
      buffers.insert(getBuffer(value));
    Size total = zero;
    for (mlir::Value buffer : buffers)
      if (auto type = dyn_cast<BufferType>(buffer.getType());
          type && Lifetime{buffer}.isOwned() && !shared.contains(buffer))
        total = total + hostir::getBytes(type, facts);
    return total;
  }

  bool bindsSymbols(TypeRange types) {
    size_t before = bound.size();
    for (Type type : types)
      if (auto buffer = dyn_cast<BufferType>(type))
        for (Size size :
             llvm::concat<const Size>(buffer.getShape(), buffer.getStrides()))
          size.walkSymbols([&](StringAttr name) { bound.insert(name); });
    return bound.size() != before;
  }

  /// Whether the memory of a buffer is still there while its ticket lives.
  static bool isCandidate(mlir::Value ticket) {
    return ticket.getDefiningOp<EvictOp>().getIfNeeded();
  }

  void visit(Operation *op) {
    if (isa<AllocOp>(op) ||
        (isa<RestoreOp>(op) && !isCandidate(op->getOperand(0)))) {
      live = live + getBytes(op->getResults());
    } else if (isa<DeallocOp>(op) ||
               (isa<EvictOp>(op) && !isCandidate(op->getResult(0))) ||
               (isa<ReleaseOp>(op) && isCandidate(op->getOperand(0)))) {
      bool wasShared = shared.erase(getBuffer(op->getOperand(0)));
      Size bytes = getBytes(op->getOperand(0));
      live = live - bytes;
      sharedBytes = wasShared ? sharedBytes - bytes : sharedBytes;
    } else if (op == host.steps[nextStep]) {
      if (!host.flow.tasks[nextStep++].isSpare)
        visitStep(op);
    }
  }

  void visitStep(Operation *step) {
    Size results = getBytes(step->getResults()),
         operands = getBytes(step->getOperands());
    live = live + results;
    step->setDiscardableAttr(liveName, live);
    peak.add(live);
    // Nothing is evicted across the end of a phase.
    floor.add(bindsSymbols(step->getResultTypes())
                  ? live
                  : sharedBytes + operands + results);
    if (!isa<SuspendOp>(step))
      return;
    sharedBytes = sharedBytes + operands + results;
    for (ValueRange values :
         {ValueRange(step->getOperands()), ValueRange(step->getResults())})
      for (mlir::Value value : values)
        shared.insert(getBuffer(value));
  }

  func::FuncOp function;
  HostFlow host;
  fusion::SizeFacts facts;
  Maximum peak, floor;
  Size zero, live, sharedBytes;
  DenseSet<mlir::Value> shared;
  DenseSet<StringAttr> bound;
  size_t nextStep = 1;
};

struct AnalyzeMemoryPass final
    : impl::AnalyzeMemoryPassBase<AnalyzeMemoryPass> {
  void runOnOperation() override {
    func::FuncOp function = getOperation();
    if (isHostFunction(function) &&
        (failed(verifyLifetimes(function)) || failed(Analysis(function).run())))
      signalPassFailure();
  }
};

} // namespace
} // namespace fuser::hostir
