//===- Simplify.cpp - Remove what need not be computed --------------------===//
//
// A rewrite here may replace an op with any value of equal elements. Two things
// beside the elements must survive that:
//
// - A result has memory of its own, unless the program made it a view. So the
//   tensor behind each result is first pinned by a copy that nothing merges or
//   removes. Afterwards a pin goes if its operand can serve as that memory.
// - A call checks each size constraint that is not known to hold. Those of ops
//   that disappear move to the function's `fusion.requires`.
//
//===----------------------------------------------------------------------===//

#include "fuser/Dialect/Fusion/IR/Signature.h"
#include "fuser/Dialect/Fusion/IR/Strides.h"
#include "fuser/Dialect/Fusion/Transforms/Passes.h"
#include "fuser/Dialect/Fusion/Transforms/Requirements.h"

#include "mlir/Transforms/GreedyPatternRewriteDriver.h"
#include "llvm/ADT/TinyPtrVector.h"

#include <cmath>

using namespace mlir;

namespace fuser::fusion {
#define GEN_PASS_DEF_SIMPLIFYPASS
#include "fuser/Dialect/Fusion/Transforms/Passes.h.inc"

namespace {

//===----------------------------------------------------------------------===//
// Ops that do nothing
//===----------------------------------------------------------------------===//

bool isEmpty(Value value) {
  auto type = dyn_cast<TensorType>(value.getType());
  return type &&
         llvm::any_of(type.getShape(), [](Size size) { return size.is(0); });
}

void replaceWithConstant(Operation *op, TypedAttr number,
                         PatternRewriter &rewriter) {
  rewriter.replaceOpWithNewOp<ConstantOp>(op, op->getResultTypes(), number);
}

struct DropEmptyResult final : RewritePattern {
  explicit DropEmptyResult(MLIRContext *context)
      : RewritePattern(MatchAnyOpTypeTag(), /*benefit=*/2, context) {}

  LogicalResult matchAndRewrite(Operation *op,
                                PatternRewriter &rewriter) const override {
    if (isa<ExternalOp, ConstantOp, ScatterOp>(op) ||
        op->getNumResults() != 1 || !isEmpty(op->getResult(0)))
      return failure();
    replaceWithConstant(op, rewriter.getI64IntegerAttr(0), rewriter);
    return success();
  }
};

/// The result for no elements. A cast saturates an infinity to an integer's
/// end.
double getIdentity(ReduceKind kind, Type element) {
  switch (kind) {
  case ReduceKind::Prod:
  case ReduceKind::All:
    return 1;
  case ReduceKind::Max:
    return element.isInteger(1) ? 0 : -INFINITY;
  case ReduceKind::Min:
    return INFINITY;
  case ReduceKind::Variance:
    return NAN;
  default:
    return 0;
  }
}

LogicalResult dropEmptyReduction(ReduceOp op, PatternRewriter &rewriter) {
  if (!isEmpty(op.getInput()))
    return failure();
  double identity = getIdentity(op.getKind(), op.getType().getElementType());
  replaceWithConstant(op, rewriter.getF64FloatAttr(identity), rewriter);
  return success();
}

LogicalResult dropEmptyPadInput(PadOp op, PatternRewriter &rewriter) {
  if (!isEmpty(op.getInput()))
    return failure();
  replaceWithConstant(op, op.getValue(), rewriter);
  return success();
}

LogicalResult dropEmptyScatter(ScatterOp op, PatternRewriter &rewriter) {
  if (!isEmpty(op.getUpdates()))
    return failure();
  rewriter.replaceOp(op, op.getInput());
  return success();
}

template <typename Op>
LogicalResult dropIfSameType(Op op, PatternRewriter &rewriter) {
  if (op.getInput().getType() != op.getType())
    return failure();
  rewriter.replaceOp(op, op.getInput());
  return success();
}

/// A copy of a view, or one with an order, says how to store its elements.
LogicalResult dropCopy(CopyOp op, PatternRewriter &rewriter) {
  if (isAlias(op.getInput().getDefiningOp()) ||
      !op->getRawDictionaryAttrs().empty())
    return failure();
  rewriter.replaceOp(op, op.getInput());
  return success();
}

template <typename Op>
LogicalResult dropViewOfConstant(Op op, PatternRewriter &rewriter) {
  auto constant = op.getInput().template getDefiningOp<ConstantOp>();
  if (!constant)
    return failure();
  replaceWithConstant(op, constant.getValue(), rewriter);
  return success();
}

//===----------------------------------------------------------------------===//
// Slices and concatenation
//===----------------------------------------------------------------------===//

/// Whether `next` takes up where `first` ends along `dim`, after `extent`
/// elements.
bool continues(SliceOp first, Size extent, SliceOp next, size_t dim) {
  if (!first || !next || first.getInput() != next.getInput() ||
      first.getSteps() != next.getSteps())
    return false;
  Sizes starts(first.getStarts());
  starts[dim] = starts[dim] + extent * first.getSteps()[dim];
  return next.getStarts() == ArrayRef<Size>(starts);
}

/// Leaves out empty inputs, and joins neighbouring slices of one tensor.
LogicalResult joinParts(ConcatOp op, PatternRewriter &rewriter) {
  size_t dim = op.getDim();
  SmallVector<std::pair<Value, Size>> parts;
  for (Value input : op.getInputs()) {
    Size extent = getShape(input)[dim];
    if (extent.is(0))
      continue;
    if (!parts.empty() &&
        continues(parts.back().first.getDefiningOp<SliceOp>(),
                  parts.back().second, input.getDefiningOp<SliceOp>(), dim))
      parts.back().second = parts.back().second + extent;
    else
      parts.emplace_back(input, extent);
  }
  if (parts.empty() ||
      (parts.size() > 1 && parts.size() == op.getNumOperands()))
    return failure();

  SmallVector<Value> inputs;
  for (auto [input, extent] : parts) {
    if (auto slice = input.getDefiningOp<SliceOp>();
        extent != getShape(input)[dim])
      input = SliceOp::create(
          rewriter, slice.getLoc(), slice.getType().withDim(dim, extent),
          slice.getInput(), slice.getStarts(), slice.getSteps());
    inputs.push_back(input);
  }
  if (inputs.size() == 1)
    rewriter.replaceOp(op, inputs);
  else
    rewriter.replaceOpWithNewOp<ConcatOp>(op, inputs, dim);
  return success();
}

/// The input that is known to hold all of `slice`, where `ends` are the sums of
/// the inputs' extents along `dim`, from 0 on.
std::optional<size_t> findPart(SliceOp slice, size_t dim, ArrayRef<Size> ends,
                               SizeFacts &facts) {
  auto [low, high] = slice.getSpan(dim);
  auto precedes = [&](Size end) { return facts.isLessEqual(end, low) == true; };
  const Size *end = llvm::partition_point(ends.drop_back(), precedes);
  if (end == ends.begin() || !precedes(end[-1]) ||
      facts.isLessEqual(high + 1, *end) != true)
    return std::nullopt;
  return end - ends.begin() - 1;
}

/// Starts from the concatenation, so that all its slices share the sums.
LogicalResult sliceParts(ConcatOp op, PatternRewriter &rewriter) {
  auto slices = llvm::to_vector(
      llvm::make_filter_range(op->getUsers(), llvm::IsaPred<SliceOp>));
  if (slices.empty())
    return failure();
  size_t dim = op.getDim();
  SmallVector<Size> ends{Size::get(op.getContext(), 0)};
  for (Value input : op.getInputs())
    ends.push_back(ends.back() + getShape(input)[dim]);

  SizeFacts facts(op);
  bool changed = false;
  for (Operation *user : slices) {
    auto slice = cast<SliceOp>(user);
    std::optional<size_t> part = findPart(slice, dim, ends, facts);
    if (!part)
      continue;
    Sizes starts(slice.getStarts());
    starts[dim] = starts[dim] - ends[*part];
    rewriter.setInsertionPoint(slice);
    rewriter.replaceOpWithNewOp<SliceOp>(slice, slice.getType(),
                                         op.getInputs()[*part], starts,
                                         slice.getSteps());
    changed = true;
  }
  return success(changed);
}

//===----------------------------------------------------------------------===//
// Scatters
//===----------------------------------------------------------------------===//

/// One update to each line of a constant is a comparison with the index, which
/// needs no memory.
LogicalResult compareForScatter(ScatterOp op, PatternRewriter &rewriter) {
  TensorType type = op.getType();
  auto dim = static_cast<int64_t>(op.getDim());
  if (!op.getInput().getDefiningOp<ConstantOp>() ||
      !getShape(op.getUpdates())[dim].is(1) || isEmpty(op.getResult()))
    return failure();

  Location loc = op.getLoc();
  auto spread = [&](Value tensor) -> Value {
    TensorType from = getTensorType(tensor);
    return BroadcastOp::create(
        rewriter, loc, from.with(type.getShape()), tensor,
        from.getRank() == 1 ? Order{dim} : getRowMajor(type.getRank()));
  };
  Value index =
      CheckIndexOp::create(rewriter, loc, op.getIndices(), type.getShape()[dim],
                           op->getName().getIdentifier());
  index = spread(CastOp::create(rewriter, loc, index, rewriter.getI64Type()));
  Value position = IotaOp::create(rewriter, loc, index.getType(), dim);
  Value isHit =
      CompareOp::create(rewriter, loc, Predicate::EQ, position, index);
  Value updated = spread(op.getUpdates());
  if (op.getKind() == ScatterKind::Add)
    updated = AddOp::create(rewriter, loc, op.getInput(), updated);
  rewriter.replaceOpWithNewOp<SelectOp>(op, isHit, updated, op.getInput());
  return success();
}

//===----------------------------------------------------------------------===//
// The pass
//===----------------------------------------------------------------------===//

/// Holds a number that differs from pin to pin.
constexpr StringLiteral pinName = "pin";

void pinResults(Block &body) {
  OpBuilder builder(body.getTerminator());
  DenseMap<Value, CopyOp> pins;
  DenseSet<Operation *> returned;
  auto pinOperands = [&](Operation &op) {
    for (OpOperand &use : op.getOpOperands()) {
      Operation *source = use.get().getDefiningOp();
      if (isAlias(source))
        returned.insert(source);
      if (!source || isAlias(source) || !isa<TensorType>(use.get().getType()))
        continue;
      CopyOp &pin = pins[use.get()];
      if (!pin) {
        builder.setInsertionPointAfter(source);
        pin = CopyOp::create(builder, source->getLoc(), use.get());
        pin->setAttr(pinName, builder.getI64IntegerAttr(pins.size()));
      }
      use.set(pin);
    }
  };
  returned.insert(body.getTerminator());
  for (Operation &op : llvm::reverse(body))
    if (returned.contains(&op) || isa<SuspendOp>(op))
      pinOperands(op);
}

void unpinResults(Block &body) {
  DenseSet<Value> taken;
  for (CopyOp pin : llvm::make_early_inc_range(body.getOps<CopyOp>())) {
    if (!pin->removeDiscardableAttr(pinName))
      continue;
    Operation *source = pin.getInput().getDefiningOp();
    if (source && !isAlias(source) && taken.insert(pin.getInput()).second) {
      pin.replaceAllUsesWith(pin.getInput());
      pin.erase();
    } else {
      taken.insert(pin);
    }
  }
}

/// As MLIR's CSE, for one block with no regions. That one compares ops at each
/// probe of its table, which misses the cache in a large program.
void mergeEqualOps(Block &body) {
  using Equivalence = OperationEquivalence;
  DenseMap<llvm::hash_code, TinyPtrVector<Operation *>> known(
      body.getOperations().size());
  for (Operation &op : llvm::make_early_inc_range(body.without_terminator())) {
    // A backward pass repeats an op in order not to keep its result.
    if (isa<SuspendOp>(op))
      known.clear();
    if (!isPure(&op))
      continue;
    auto &similar = known[Equivalence::computeHash(
        &op, Equivalence::directHashValue, Equivalence::ignoreHashValue,
        Equivalence::IgnoreLocations)];
    auto *equal = llvm::find_if(similar, [&](Operation *earlier) {
      return Equivalence::isEquivalentTo(earlier, &op,
                                         Equivalence::IgnoreLocations);
    });
    if (equal == similar.end()) {
      similar.push_back(&op);
      continue;
    }
    op.replaceAllUsesWith(*equal);
    op.erase();
  }
}

struct SimplifyPass final : impl::SimplifyPassBase<SimplifyPass> {
  LogicalResult initialize(MLIRContext *context) override {
    RewritePatternSet set(context);
    context->getOrLoadDialect<FusionDialect>()->getCanonicalizationPatterns(
        set);
    set.add<DropEmptyResult>(context)
        .add(dropEmptyReduction)
        .add(dropEmptyPadInput)
        .add(dropEmptyScatter)
        .add(dropIfSameType<CastOp>)
        .add(dropIfSameType<PadOp>)
        .add(dropCopy)
        .add(dropViewOfConstant<BroadcastOp>)
        .add(dropViewOfConstant<ReshapeOp>)
        .add(dropViewOfConstant<SliceOp>)
        .add(dropViewOfConstant<TransposeOp>)
        .add(joinParts)
        .add(sliceParts)
        .add(compareForScatter);
    patterns = std::move(set);
    return success();
  }

  void runOnOperation() override {
    func::FuncOp func = getOperation();
    if (isKernel(func) || !func.getBody().hasOneBlock() ||
        !func.getOps<SegmentOp>().empty())
      return;
    SmallVector<Requirement> requirements = getRequirements(func);
    pinResults(func.front());

    mergeEqualOps(func.front());
    // The program is valid after any number of rewrites, so a limit on sweeps
    // can bound the time.
    bool changed = false;
    (void)applyPatternsGreedily(
        func.getBody(), patterns,
        GreedyRewriteConfig()
            .setUseTopDownTraversal()
            .setRegionSimplificationLevel(GreedySimplifyRegionLevel::Disabled),
        &changed);
    if (changed)
      mergeEqualOps(func.front());

    unpinResults(func.front());
    keepRequirements(func, requirements);
  }

  FrozenRewritePatternSet patterns;
};

} // namespace
} // namespace fuser::fusion
