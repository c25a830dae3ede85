//===- FusionToHostIR.cpp - From tensors to buffers and launches ----------===//
//
// For each program:
//
// 1. Copy each result that shows the old value of an argument which an update
//    may change.
// 2. Plan where each tensor lies.
// 3. Write the host function: a requirement for each size constraint that is
//    not known to hold, and a step for each op that is not a view.
// 4. Copy the results that do not yet lie where the signature says.
// 5. Batch the updates that are alike.
//
//===----------------------------------------------------------------------===//

#include "Batching.h"
#include "BufferPlan.h"
#include "Outliner.h"
#include "fuser/Conversion/Passes.h"
#include "fuser/Dialect/Fusion/IR/Signature.h"
#include "fuser/Dialect/Fusion/IR/Strides.h"
#include "fuser/Dialect/Fusion/IR/Syntax.h"
#include "fuser/Dialect/Fusion/Transforms/Requirements.h"

#include "mlir/IR/IRMapping.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using fuser::hostir::BufferType;

namespace fuser {
#define GEN_PASS_DEF_CONVERTFUSIONTOHOSTIRPASS
#include "fuser/Conversion/Passes.h.inc"
} // namespace fuser

namespace fuser::fusion {
namespace {

LogicalResult verifySegmented(func::FuncOp func) {
  if (!func.getBody().hasOneBlock())
    return func.emitOpError("expected a body of one block");
  for (Operation &op : func.front()) {
    if (!isAlias(&op) && !isa<CopyOp, ExternalOp, ItemOp, MatmulOp, ScalarOp,
                              SegmentOp, SizeOp, func::ReturnOp>(op))
      return op.emitOpError(
          "expected to be in a segment; run --fusion-segment");
    if (auto segment = dyn_cast<SegmentOp>(op))
      for (ScatterOp scatter : segment.getOps<ScatterOp>())
        if (!isa<BlockArgument>(scatter.getInput()) ||
            !scatter.getInput().hasOneUse() || !scatter->hasOneUse() ||
            !isa<YieldOp>(*scatter->user_begin()))
          return scatter.emitOpError(
              "expected to have an operand of its segment to itself, and only "
              "to be yielded");
  }
  return success();
}

/// Copies as early as can be, which may leave the update free to run in place.
void copyOldValues(func::FuncOp func) {
  DenseMap<Value, Value> groups = getOverlapGroups(func);
  DenseSet<Value> changed;
  SmallVector<OpOperand *> results;
  for (OpOperand &result : func.front().getTerminator()->getOpOperands()) {
    if (auto position = getUpdatedArgument(func, result.getOperandNumber())) {
      Value argument = func.getArgument(*position);
      if (result.get() == argument)
        continue;
      changed.insert(groups.lookup_or(argument, argument));
    }
    results.push_back(&result);
  }
  for (SuspendOp suspend : func.getOps<SuspendOp>())
    llvm::append_range(results,
                       llvm::make_pointer_range(suspend->getOpOperands()));

  DenseMap<Value, Value> roots = getAliasRoots(func.front());
  OpBuilder builder(func.getContext());
  for (OpOperand *result : results) {
    Value value = result->get(), root = roots.lookup_or(value, value);
    if (!changed.contains(groups.lookup_or(root, root)))
      continue;
    builder.setInsertionPointAfterValue(value);
    result->set(CopyOp::create(builder, value.getLoc(), value));
  }
}

/// Whether the rows or the columns of each matrix are adjacent. The runtime
/// decides about the batch, since a symbolic one may turn out to be single.
bool holdsMatrices(BufferType type) {
  ArrayRef<Size> shape = type.getShape().take_back(2);
  ArrayRef<Size> strides = type.getStrides().take_back(2);
  auto isAdjacent = [&](size_t axis) {
    return shape[axis].is(1) || strides[axis].is(1);
  };
  return (isAdjacent(0) || isAdjacent(1)) && !repeatsElements(shape, strides);
}

/// Writes the steps of a planned program into a second block of its function,
/// which then replaces the first.
class HostWriter {
public:
  HostWriter(func::FuncOp func, const BufferPlan &plan, Outliner &outliner)
      : func(func), plan(plan), outliner(outliner), builder(func.getContext()) {
  }

  LogicalResult run() {
    Block &source = func.front();
    Block *host = builder.createBlock(&func.getBody(), func.getBody().end());
    for (BlockArgument argument : source.getArguments())
      values.map(argument,
                 host->addArgument(convertType(argument), argument.getLoc()));
    for (const Requirement &requirement : getRequirements(func))
      hostir::RequireOp::create(builder, requirement.loc, requirement.range,
                                requirement.message);
    for (Operation &op : source)
      if (failed(convert(&op)))
        return failure();
    source.erase();
    rewriteSignature(*host);
    return success();
  }

private:
  Type convertType(Value value) const {
    return isa<TensorType>(value.getType()) ? Type(plan[value].type)
                                            : value.getType();
  }

  /// Allocates the owner's memory when it is first asked for.
  Value materialize(const Buffer &buffer) {
    Location loc = buffer.owner.getLoc();
    if (!values.contains(buffer.owner))
      values.map(buffer.owner, hostir::AllocOp::create(
                                   builder, loc, plan[buffer.owner].type));
    Value whole = values.lookup(buffer.owner);
    if (buffer.type == whole.getType() && buffer.offset.is(0))
      return whole;
    Value &view = views[{whole, buffer.type, buffer.offset}];
    if (!view)
      view = hostir::ViewOp::create(builder, loc, buffer.type, whole,
                                    buffer.offset);
    return view;
  }

  Value materialize(Value value) {
    return isa<TensorType>(value.getType()) ? materialize(plan[value])
                                            : values.lookup(value);
  }

  SmallVector<Value> materialize(ValueRange range) {
    return llvm::map_to_vector(range,
                               [&](Value value) { return materialize(value); });
  }

  void copy(Location loc, Value tensor, const Buffer &target) {
    if (target.coincides(plan[tensor]))
      return;
    Value source = materialize(tensor);
    outliner.launchCopy(builder, loc, source, materialize(target));
  }

  Value copyToNew(Value tensor, ArrayRef<Size> strides) {
    Location loc = tensor.getLoc();
    Value source = materialize(tensor);
    Value target = hostir::AllocOp::create(
        builder, loc, BufferType::get(getTensorType(tensor), strides));
    outliner.launchCopy(builder, loc, source, target);
    return target;
  }

  LogicalResult convert(Operation *op) {
    if (isAlias(op) && !plan.isCopy(op))
      return verifyView(op);
    return TypeSwitch<Operation *, LogicalResult>(op)
        .Case<ExternalOp, ItemOp, MatmulOp, SegmentOp>([&](auto step) {
          write(step);
          return success();
        })
        .Case<CopyOp, CutOp, ReshapeOp>([&](auto step) {
          copy(step.getLoc(), step.getInput(), plan[step.getResult()]);
          return success();
        })
        .Case([&](func::ReturnOp step) { return write(step); })
        .Default([&](Operation *scalar) {
          builder.clone(*scalar, values);
          return success();
        });
  }

  LogicalResult verifyView(Operation *op) {
    const Buffer &view = plan[op->getResult(0)];
    if (view.offset.isOverflow() ||
        llvm::any_of(view.type.getStrides(),
                     [](Size stride) { return stride.isOverflow(); }))
      return op->emitOpError("the view's strides or offset overflow 64 bits or "
                             "have too many terms");
    return success();
  }

  void write(SegmentOp segment) {
    KernelOperands operands{materialize(segment.getInputs())};
    for (Value result : segment.getResults()) {
      std::optional<unsigned> &updated = operands.updated.emplace_back();
      if (OpOperand *tied = plan.getTiedOperand(result)) {
        copy(segment.getLoc(), tied->get(), plan[result]);
        updated = tied->getOperandNumber();
        operands.inputs[*updated] = materialize(result);
      }
    }
    // After the copies, so that nothing is allocated before it is written.
    operands.outputs = materialize(ValueRange(segment.getResults()));
    Location loc = segment.getLoc();
    if (ArrayAttr cuts = segment.getCutsAttr())
      loc = builder.getFusedLoc(loc, cuts);
    outliner.launch(builder, loc, *segment.getBody(), operands);
  }

  void write(MatmulOp matmul) {
    auto getMatrices = [&](Value tensor) {
      return holdsMatrices(plan[tensor].type)
                 ? materialize(tensor)
                 : copyToNew(tensor, getDenseStrides(getShape(tensor)));
    };
    Value lhs = getMatrices(matmul.getLhs()),
          rhs = getMatrices(matmul.getRhs());
    Value bias =
        matmul.getBias() ? materialize(Value(matmul.getBias())) : Value();
    hostir::MatmulOp::create(builder, matmul.getLoc(), lhs, rhs, bias,
                             materialize(Value(matmul.getResult())),
                             matmul.getApprox());
  }

  void write(ExternalOp op) {
    SmallVector<Type> types = llvm::map_to_vector(
        op->getResults(), [&](Value result) { return convertType(result); });
    SmallVector<Value> inputs = materialize(ValueRange(op->getOperands()));
    Operation *step;
    if (auto call = dyn_cast<CallOp>(*op))
      step = hostir::CallOp::create(
          builder, op.getLoc(), types, call.getCalleeAttr(), inputs,
          call.getRepeatableAttr(), call.getFlopsAttr(),
          call.getWorkspaceAttr());
    else
      step = hostir::SuspendOp::create(builder, op.getLoc(), types, inputs);
    values.map(op->getResults(), step->getResults());
  }

  void write(ItemOp item) {
    values.map(item.getResult(),
               hostir::ItemOp::create(builder, item.getLoc(), item.getType(),
                                      materialize(Value(item.getInput()))));
  }

  LogicalResult write(func::ReturnOp returnOp) {
    SmallVector<Value> results;
    for (OpOperand &result : returnOp->getOpOperands())
      if (!results.emplace_back(writeResult(result)))
        return failure();
    func::ReturnOp::create(builder, returnOp.getLoc(), results);
    return success();
  }

  /// Returns null after an error.
  Value writeResult(OpOperand &result) {
    Value value = result.get();
    unsigned position = result.getOperandNumber();
    if (std::optional<unsigned> argument = getUpdatedArgument(func, position)) {
      const Buffer &target = plan[func.getArgument(*argument)];
      copy(value.getLoc(), value, target);
      return materialize(target);
    }
    auto type = dyn_cast<TensorType>(value.getType());
    std::optional<Sizes> strides =
        type ? getStatedStrides(type, func.getResultAttrDict(position))
             : std::nullopt;
    if (!strides)
      return materialize(value);

    Buffer buffer = plan[value];
    if (placeAlike(type.getShape(), *strides, buffer.type.getStrides())) {
      buffer.type = BufferType::get(type, *strides);
      return materialize(buffer);
    }
    if (!repeatsElements(type.getShape(), *strides))
      return copyToNew(value, *strides);
    func.emitOpError("expected result ")
        << position << " to be a broadcast, since its strides "
        << toString(*strides) << " repeat elements";
    return {};
  }

  /// The buffers' types now say what the layout attributes did.
  void rewriteSignature(Block &host) {
    auto strip = [&](ArrayAttr all) {
      SmallVector<DictionaryAttr> stripped;
      for (NamedAttrList attributes : all.getAsRange<DictionaryAttr>()) {
        for (StringRef name : {orderName, stridesName, updatesName})
          attributes.erase(name);
        stripped.push_back(attributes.getDictionary(all.getContext()));
      }
      return stripped;
    };
    func.setType(builder.getFunctionType(
        host.getArgumentTypes(), host.getTerminator()->getOperandTypes()));
    if (ArrayAttr all = func.getArgAttrsAttr())
      func.setAllArgAttrs(strip(all));
    if (ArrayAttr all = func.getResAttrsAttr())
      func.setAllResultAttrs(strip(all));
    func->removeDiscardableAttr(requiresName);
    func->removeDiscardableAttr(scheduleName);
  }

  func::FuncOp func;
  const BufferPlan &plan;
  Outliner &outliner;
  OpBuilder builder;
  /// The host's scalars, and the whole buffer of each owner.
  IRMapping values;
  DenseMap<std::tuple<Value, Type, Size>, Value> views;
};

LogicalResult convertProgram(func::FuncOp func, Outliner &outliner,
                             bool reuseInPlace) {
  if (failed(verifySegmented(func)))
    return failure();
  copyOldValues(func);
  BufferPlan plan(func, reuseInPlace);
  if (failed(HostWriter(func, plan, outliner).run()))
    return failure();
  batchUpdates(func, outliner);
  return success();
}

struct ConvertFusionToHostIRPass final
    : fuser::impl::ConvertFusionToHostIRPassBase<ConvertFusionToHostIRPass> {
  using Base::Base;

  void runOnOperation() override {
    Outliner outliner(getOperation());
    for (func::FuncOp func :
         llvm::to_vector(getOperation().getOps<func::FuncOp>()))
      if (!isKernel(func) &&
          failed(convertProgram(func, outliner, reuseInPlace)))
        return signalPassFailure();
    outliner.eraseUnused();
  }
};

} // namespace
} // namespace fuser::fusion
