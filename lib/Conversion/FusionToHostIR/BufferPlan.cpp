//===- BufferPlan.cpp - Where each tensor lies ----------------------------===//
//
// Each top-level op is a step. Walking backward:
//
// 1. Find the last step that reads each tensor, directly or through a view.
// 2. Carry the layouts and updates of the signature, and the strides of cuts,
//    to the steps that compute them, through views that can be undone and
//    through chains of scatters.
//
// Walking forward, a view takes its operand's memory, and any other tensor
// takes the first of these that it may write:
//
// 3. The argument that it updates.
// 4. An operand that the program owns, and that dies here.
// 5. A new allocation.
//
// A step may write memory that no later step reads, if its own reads of that
// memory are all at the position of the write.
//
//===----------------------------------------------------------------------===//

#include "BufferPlan.h"

#include "KernelReads.h"
#include "fuser/Dialect/Fusion/IR/Signature.h"
#include "fuser/Dialect/Fusion/Transforms/AllocationOrder.h"

using namespace mlir;
using fuser::hostir::BufferType;

namespace fuser::fusion {

bool Buffer::coincides(const Buffer &other) const {
  if (owner != other.owner || offset != other.offset ||
      type.getTensor().getNumElements() !=
          other.type.getTensor().getNumElements())
    return false;
  std::optional<Sizes> strides = getReshapedStrides(
      other.type.getShape(), other.type.getStrides(), type.getShape());
  return strides && placeAlike(type.getShape(), type.getStrides(), *strides);
}

/// The operand of a segment that a scatter overwrites to give `result`, or
/// null.
static OpOperand *getScatteredOperand(OpResult result) {
  auto segment = dyn_cast<SegmentOp>(result.getOwner());
  if (!segment)
    return nullptr;
  auto scatter = segment.getBody()
                     ->getTerminator()
                     ->getOperand(result.getResultNumber())
                     .getDefiningOp<ScatterOp>();
  if (!scatter)
    return nullptr;
  return &segment->getOpOperand(
      cast<BlockArgument>(scatter.getInput()).getArgNumber());
}

static Buffer getWholeBuffer(Value owner, TensorType type,
                             ArrayRef<Size> strides) {
  return {owner, BufferType::get(type, strides),
          Size::get(type.getContext(), 0)};
}

/// An op whose results are being placed.
class BufferPlan::Step {
public:
  Step(const BufferPlan &plan, Operation *op, unsigned time)
      : op(op), time(time) {
    for (OpOperand &operand : op->getOpOperands())
      if (isa<TensorType>(operand.get().getType()))
        operands[plan.getGroup(plan[operand.get()].owner)].push_back(&operand);
  }

  ArrayRef<OpOperand *> getOperandsIn(Value group) { return operands[group]; }

  /// Whether `result` may be stored over an operand that it coincides with.
  bool mayOverwrite(OpOperand &operand, OpResult result, bool isTied) {
    auto segment = dyn_cast<SegmentOp>(op);
    if (!segment)
      return false;
    if (OpOperand *scattered = getScatteredOperand(result))
      return scattered == &operand;
    if (!reads)
      reads.emplace(segment);
    return reads->mayOverwrite(operand.getOperandNumber(),
                               result.getResultNumber(), isTied);
  }

  Operation *const op;
  const unsigned time;

private:
  llvm::SmallDenseMap<Value, SmallVector<OpOperand *, 1>> operands;
  std::optional<KernelReads> reads;
};

BufferPlan::BufferPlan(func::FuncOp func, bool reuseInPlace)
    : func(func), reuseInPlace(reuseInPlace), groups(getOverlapGroups(func)) {
  findTargets();
  findLastReads();
  placeArguments();
  for (auto [position, op] :
       llvm::enumerate(func.front().without_terminator())) {
    if (isAlias(&op))
      placeAlias(&op, position + 1);
    else
      placeResults(&op, position + 1);
  }
}

void BufferPlan::findTargets() {
  for (CutOp cut : func.getOps<CutOp>())
    if (std::optional<Sizes> strides = getCutStrides(cut))
      targets.try_emplace(cut, *strides, Value());

  OperandRange results = func.front().getTerminator()->getOperands();
  SmallVector<std::pair<Value, unsigned>> updates;
  DenseMap<Value, unsigned> updatesInGroup;
  for (auto [position, value] : llvm::enumerate(results)) {
    if (std::optional<unsigned> argument = getUpdatedArgument(func, position)) {
      updates.emplace_back(value, *argument);
      ++updatesInGroup[getGroup(func.getArgument(*argument))];
    }
  }
  // Of two updates that may overlap, each could spoil the other's new value.
  for (auto [value, position] : updates)
    if (Value argument = func.getArgument(position);
        updatesInGroup[getGroup(argument)] == 1)
      targets.try_emplace(value, getArgumentStrides(func, position), argument);

  for (auto [position, value] : llvm::enumerate(results))
    if (auto type = dyn_cast<TensorType>(value.getType()))
      if (auto strides =
              getStatedStrides(type, func.getResultAttrDict(position));
          strides && !repeatsElements(type.getShape(), *strides))
        targets.try_emplace(value, *strides, Value());
}

void BufferPlan::findLastReads() {
  auto passTarget = [&](Value from, Value to, std::optional<Sizes> strides) {
    if (Operation *source = to.getDefiningOp();
        !strides || (source && getCutStrides(source)))
      return;
    Target target{*strides, targets[from].argument};
    if (auto [known, isNew] = targets.try_emplace(to, target);
        target.argument && !known->second.argument)
      known->second = target;
  };

  const unsigned end = func.front().getOperations().size();
  unsigned time = end;
  for (Operation &op : llvm::reverse(func.front())) {
    // The caller may read what it was handed at any time.
    unsigned last = isa<SuspendOp>(op) ? end : time;
    if (isAlias(&op))
      last = std::max(last, lastReads.lookup(op.getResult(0)));
    for (Value operand : op.getOperands())
      lastReads[operand] = std::max(lastReads.lookup(operand), last);

    for (OpResult result : op.getResults()) {
      if (!targets.contains(result))
        continue;
      Sizes strides = targets[result].strides;
      if (isAlias(&op))
        passTarget(result, op.getOperand(0), getSourceStrides(&op, strides));
      else if (OpOperand *input = getScatteredOperand(result);
               input && input->get().hasOneUse() &&
               !isAlias(input->get().getDefiningOp()))
        passTarget(result, input->get(), strides);
    }
    --time;
  }
}

void BufferPlan::placeArguments() {
  for (auto [position, argument] : llvm::enumerate(func.getArguments())) {
    auto type = dyn_cast<TensorType>(argument.getType());
    if (!type)
      continue;
    Sizes strides = getArgumentStrides(func, position);
    place(argument, getWholeBuffer(argument, type, strides), 0);
    if (func.getArgAttr(position, donatedName) && !groups.contains(argument))
      memories[argument].isScratch = isDense(type.getShape(), strides);
  }
  for (unsigned result : llvm::seq(func.getNumResults()))
    if (std::optional<unsigned> argument = getUpdatedArgument(func, result))
      memories[func.getArgument(*argument)].isScratch = false;
}

void BufferPlan::placeAlias(Operation *op, unsigned time) {
  Buffer view = buffers.at(op->getOperand(0));
  std::optional<Sizes> strides = getViewStrides(op, view.type.getStrides());
  if (!strides) {
    copies.insert(op);
    return placeResults(op, time);
  }
  if (auto slice = dyn_cast<SliceOp>(op))
    view.offset = view.offset + dot(op->getContext(), slice.getStarts(),
                                    view.type.getStrides());
  view.type = BufferType::get(getTensorType(op->getResult(0)), *strides);
  buffers[op->getResult(0)] = view;
}

void BufferPlan::placeResults(Operation *op, unsigned time) {
  Step step(*this, op, time);
  for (OpResult result : op->getResults()) {
    if (!isa<TensorType>(result.getType()))
      continue;
    if (OpOperand *scattered = getScatteredOperand(result))
      ties[result] = scattered;
    std::optional<Buffer> buffer = findArgumentBuffer(result, step);
    if (!buffer)
      buffer = findDyingBuffer(result, step);
    place(result, buffer ? *buffer : getFreshBuffer(result), time);
  }
}

void BufferPlan::place(Value tensor, const Buffer &buffer, unsigned time) {
  buffers[tensor] = buffer;
  Memory &memory = memories[getGroup(buffer.owner)];
  memory.lastRead = std::max(memory.lastRead, lastReads.lookup(tensor));
  memory.lastWrite = time;
  if (isa<OpResult>(tensor) && tensor == buffer.owner)
    memory.isScratch =
        !tensor.getDefiningOp<SuspendOp>() &&
        isDense(buffer.type.getShape(), buffer.type.getStrides());
}

/// The value that computes a result of a top-level op.
static Value getDefinition(OpResult result) {
  if (auto segment = dyn_cast<SegmentOp>(result.getOwner()))
    return segment.getBody()->getTerminator()->getOperand(
        result.getResultNumber());
  return result;
}

Buffer BufferPlan::getFreshBuffer(Value tensor) const {
  TensorType type = getTensorType(tensor);
  auto target = targets.find(tensor);
  if (target != targets.end() && !target->second.argument &&
      !tensor.getDefiningOp<ExternalOp>())
    return getWholeBuffer(tensor, type, target->second.strides);
  ArrayRef<int64_t> order = getOrderHint(getDefinition(cast<OpResult>(tensor)));
  return getWholeBuffer(tensor, type, getDenseStrides(type.getShape(), order));
}

std::optional<Buffer> BufferPlan::findArgumentBuffer(OpResult result,
                                                     Step &step) {
  auto found = targets.find(result);
  if (found == targets.end() || !found->second.argument ||
      isa<ExternalOp>(step.op))
    return std::nullopt;
  Buffer buffer = getWholeBuffer(found->second.argument, getTensorType(result),
                                 found->second.strides);
  ArrayRef<OpOperand *> reads = step.getOperandsIn(getGroup(buffer.owner));
  bool isTied = !reads.empty() && reads[0]->get().getType() == result.getType();
  if (!mayWrite(result, buffer, step, isTied))
    return std::nullopt;
  if (isTied)
    ties[result] = reads[0];
  return buffer;
}

std::optional<Buffer> BufferPlan::findReshaped(Value value,
                                               TensorType type) const {
  auto own = dyn_cast<TensorType>(value.getType());
  if (!own || own.getElementType() != type.getElementType() ||
      own.getNumElements() != type.getNumElements())
    return std::nullopt;
  Buffer buffer = buffers.at(value);
  if (own == type)
    return buffer;
  std::optional<Sizes> strides = getReshapedStrides(
      own.getShape(), buffer.type.getStrides(), type.getShape());
  if (!strides)
    return std::nullopt;
  buffer.type = BufferType::get(type, *strides);
  return buffer;
}

std::optional<Buffer> BufferPlan::findDyingBuffer(OpResult result, Step &step) {
  OpOperand *scattered = getScatteredOperand(result);
  if (!scattered && !(reuseInPlace && isa<SegmentOp>(step.op)))
    return std::nullopt;
  BufferType wanted = getFreshBuffer(result).type;
  ArrayRef<Size> shape = wanted.getShape();
  // A scatter's order is not worth copying its whole input for.
  bool takesAnyOrder = scattered && !targets.contains(result);
  for (OpOperand &operand :
       scattered ? MutableArrayRef(*scattered) : step.op->getOpOperands()) {
    std::optional<Buffer> reshaped =
        findReshaped(operand.get(), wanted.getTensor());
    if (!reshaped)
      continue;
    const Buffer &buffer = *reshaped;
    ArrayRef<Size> strides = buffer.type.getStrides();
    if (memories.lookup(buffer.owner).isScratch &&
        (takesAnyOrder || placeAlike(shape, strides, wanted.getStrides())) &&
        isDense(shape, strides) &&
        getTensorType(buffer.owner).getNumElements() ==
            wanted.getTensor().getNumElements() &&
        mayWrite(result, buffer, step, /*isTied=*/false))
      return buffer;
  }
  return std::nullopt;
}

bool BufferPlan::mayWrite(OpResult result, const Buffer &buffer, Step &step,
                          bool isTied) {
  Value group = getGroup(buffer.owner);
  Memory memory = memories.lookup(group);
  return memory.lastRead <= step.time && memory.lastWrite < step.time &&
         llvm::all_of(
             step.getOperandsIn(group),
             [&](OpOperand *operand) {
               return buffer.coincides(buffers.at(operand->get())) &&
                      step.mayOverwrite(*operand, result, isTied);
             });
}

} // namespace fuser::fusion
