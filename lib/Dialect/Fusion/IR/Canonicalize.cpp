//===- Canonicalize.cpp - Folders, and chains of views and of casts -------===//
//
// These rewrites see one op and its operand, so they must be harmless wherever
// they apply. None drops a size constraint that a call has to check, turns a
// result into a view of something else, or touches what has been placed in a
// kernel. `--fusion-simplify` has the rewrites that need more care.
//
//===----------------------------------------------------------------------===//

#include "fuser/Dialect/Fusion/IR/FusionOps.h"
#include "fuser/Dialect/Fusion/IR/Signature.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"
#include "mlir/IR/PatternMatch.h"

using namespace mlir;

namespace fuser::fusion {

static bool isInKernel(Operation *op) {
  Operation *parent = op->getParentOp();
  return parent && (isa<SegmentOp>(parent) || parent->hasAttr(kernelName));
}

//===----------------------------------------------------------------------===//
// Folders
//===----------------------------------------------------------------------===//

static OpFoldResult foldIfSameType(Operation *op) {
  Value input = op->getOperand(0), result = op->getResult(0);
  if (input.getType() != result.getType() || isInKernel(op))
    return {};
  auto mayReturn = [](Operation *user) {
    return user->hasTrait<View>() || isa<CutOp, func::ReturnOp>(user);
  };
  if (!op->hasTrait<View>() && llvm::any_of(result.getUsers(), mayReturn))
    return {};
  return input;
}

static bool isZero(Size size) { return size.is(0); }

OpFoldResult CastOp::fold(FoldAdaptor) { return foldIfSameType(*this); }
OpFoldResult BroadcastOp::fold(FoldAdaptor) { return foldIfSameType(*this); }
OpFoldResult ReshapeOp::fold(FoldAdaptor) { return foldIfSameType(*this); }

OpFoldResult TransposeOp::fold(FoldAdaptor) {
  return llvm::is_sorted(getPermutation()) ? foldIfSameType(*this) : nullptr;
}

OpFoldResult SliceOp::fold(FoldAdaptor) {
  bool isWhole =
      llvm::all_of(getStarts(), isZero) &&
      llvm::all_of(getSteps(), [](int64_t step) { return step == 1; });
  return isWhole ? foldIfSameType(*this) : nullptr;
}

OpFoldResult PadOp::fold(FoldAdaptor) {
  return llvm::all_of(getLow(), isZero) ? foldIfSameType(*this) : nullptr;
}

OpFoldResult ConcatOp::fold(FoldAdaptor) {
  return getInputs().size() == 1 ? foldIfSameType(*this) : nullptr;
}

//===----------------------------------------------------------------------===//
// Chains
//===----------------------------------------------------------------------===//

static bool hasProvenSizes(Operation *op) {
  SizeFacts facts(op);
  return llvm::all_of(getSizeConstraints(op),
                      [&](const SizeConstraint &constraint) {
                        return facts.holds(constraint) == true;
                      });
}

static LogicalResult compose(BroadcastOp first, BroadcastOp second,
                             PatternRewriter &rewriter) {
  rewriter.replaceOpWithNewOp<BroadcastOp>(
      second, second.getType(), first.getInput(),
      llvm::map_to_vector(first.getDims(),
                          [&](int64_t dim) { return second.getDims()[dim]; }));
  return success();
}

static LogicalResult compose(TransposeOp first, TransposeOp second,
                             PatternRewriter &rewriter) {
  rewriter.replaceOpWithNewOp<TransposeOp>(
      second, first.getInput(),
      applyPermutation(first.getPermutation(), second.getPermutation()));
  return success();
}

static LogicalResult compose(ReshapeOp first, ReshapeOp second,
                             PatternRewriter &rewriter) {
  if (!hasProvenSizes(first))
    return rewriter.notifyMatchFailure(first, "a call must check its sizes");
  rewriter.replaceOpWithNewOp<ReshapeOp>(second, second.getType(),
                                         first.getInput());
  return success();
}

static LogicalResult compose(SliceOp first, SliceOp second,
                             PatternRewriter &rewriter) {
  if (!hasProvenSizes(first) || !hasProvenSizes(second))
    return rewriter.notifyMatchFailure(second, "a call must check its sizes");
  Sizes starts;
  SmallVector<int64_t> steps;
  for (auto [start, step, nextStart, nextStep, extent] :
       llvm::zip(first.getStarts(), first.getSteps(), second.getStarts(),
                 second.getSteps(), second.getType().getShape())) {
    starts.push_back(start + nextStart * step);
    if (llvm::MulOverflow(step, nextStep, steps.emplace_back()) ||
        (starts.back() + (extent - 1) * steps.back()).isOverflow())
      return rewriter.notifyMatchFailure(second, "the steps overflow");
  }
  rewriter.replaceOpWithNewOp<SliceOp>(second, second.getType(),
                                       first.getInput(), starts, steps);
  return success();
}

/// The bits of an integer type's values, without the sign.
static unsigned getMagnitudeBits(Type type) {
  unsigned width = type.getIntOrFloatBitWidth();
  return width == 1 || type.isUnsignedInteger() ? width : width - 1;
}

static bool holdsAllValuesOf(Type wide, Type narrow) {
  auto wideFloat = dyn_cast<FloatType>(wide);
  if (auto narrowFloat = dyn_cast<FloatType>(narrow))
    return wideFloat &&
           APFloat::isRepresentableBy(narrowFloat.getFloatSemantics(),
                                      wideFloat.getFloatSemantics());
  if (wideFloat)
    return getMagnitudeBits(narrow) <= wideFloat.getFPMantissaWidth();
  auto isSigned = [](Type type) {
    return getMagnitudeBits(type) < type.getIntOrFloatBitWidth();
  };
  return getMagnitudeBits(narrow) <= getMagnitudeBits(wide) &&
         (isSigned(wide) || !isSigned(narrow));
}

static LogicalResult compose(CastOp first, CastOp second,
                             PatternRewriter &rewriter) {
  Type from = first.getInput().getType().getElementType();
  Type through = first.getType().getElementType();
  Type to = second.getType().getElementType();
  if (!holdsAllValuesOf(through, from))
    return rewriter.notifyMatchFailure(first, "it rounds");
  if (from.isInteger() && !through.isInteger() && to.isInteger() &&
      !to.isInteger(1) && !holdsAllValuesOf(to, from))
    return rewriter.notifyMatchFailure(second, "it saturates, and would wrap");
  rewriter.replaceOpWithNewOp<CastOp>(second, first.getInput(), to);
  return success();
}

template <typename Op>
static LogicalResult composeChain(Op second, PatternRewriter &rewriter) {
  auto first = second.getInput().template getDefiningOp<Op>();
  if (!first || isInKernel(second))
    return failure();
  return compose(first, second, rewriter);
}

void FusionDialect::getCanonicalizationPatterns(
    RewritePatternSet &patterns) const {
  patterns.add(composeChain<BroadcastOp>)
      .add(composeChain<CastOp>)
      .add(composeChain<ReshapeOp>)
      .add(composeChain<SliceOp>)
      .add(composeChain<TransposeOp>);
}

} // namespace fuser::fusion
