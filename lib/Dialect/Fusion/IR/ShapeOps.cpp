//===- ShapeOps.cpp - Types and index rules of ops that move elements -----===//

#include "Verification.h"
#include "fuser/Dialect/Fusion/IR/Signature.h"
#include "fuser/Dialect/Fusion/IR/Syntax.h"

#include "mlir/Dialect/Utils/IndexingUtils.h"

using namespace mlir;

namespace fuser::fusion {

static LogicalResult verifyView(Operation *op) {
  Type expected = getTensorType(op->getOperand(0)).getElementType();
  Type actual = getTensorType(op->getResult(0)).getElementType();
  if (actual != expected)
    return op->emitOpError("expected a result of the input's element type ")
           << expected << ", got " << actual;
  return verifySizeConstraints(op);
}

//===----------------------------------------------------------------------===//
// BroadcastOp
//===----------------------------------------------------------------------===//

LogicalResult BroadcastOp::verify() {
  TensorType input = getInput().getType();
  if (failed(verifyCount(getLoc(), "dims", getDims().size(), input)) ||
      failed(verifyAscendingDims(getLoc(), getDims(), getType().getRank())))
    return failure();
  for (const auto &[from, size, to] :
       llvm::enumerate(input.getShape(), getDims()))
    if (Size wanted = getType().getShape()[to]; size != wanted && !size.is(1))
      return emitOpError("expected input dimension ")
             << from << " to be " << wanted.str() << " or a literal 1, got "
             << size.str();
  return verifyView(*this);
}

OperandIndex BroadcastOp::getOperandIndex(unsigned, ArrayRef<Size> index) {
  OperandIndex source;
  for (auto [size, dim] : llvm::zip(getShape(getInput()), getDims()))
    source.index.push_back(size.is(1) ? size - 1 : index[dim]);
  return source;
}

//===----------------------------------------------------------------------===//
// ReshapeOp
//===----------------------------------------------------------------------===//

LogicalResult ReshapeOp::verify() { return verifyView(*this); }

void ReshapeOp::getConstraints(SmallVectorImpl<SizeConstraint> &constraints) {
  constraints.push_back({getInput().getType().getNumElements(),
                         SizeConstraint::Equal, getType().getNumElements(),
                         "as many elements in " +
                             toString(getShape(getInput())) + " as in " +
                             toString(getType().getShape())});
}

OperandIndex ReshapeOp::getOperandIndex(unsigned, ArrayRef<Size> index) {
  MLIRContext *context = getContext();
  ArrayRef<Size> from = getType().getShape(), to = getShape(getInput());
  OperandIndex source;
  auto regroup = [&](size_t fromCount, size_t toCount) {
    Size linear = dot(context, index.take_front(fromCount),
                      getDenseStrides(from.take_front(fromCount)));
    llvm::append_range(source.index,
                       delinearize(linear, to.take_front(toCount)));
    index = index.drop_front(fromCount);
    from = from.drop_front(fromCount);
    to = to.drop_front(toCount);
  };
  // Leading dimensions with equal products are independent of the others.
  for (size_t i = 1; i <= from.size(); ++i) {
    Size elements = product(context, from.take_front(i));
    for (size_t j = 1; j <= to.size(); ++j) {
      if (product(context, to.take_front(j)) != elements)
        continue;
      regroup(std::exchange(i, 0), j);
      break;
    }
  }
  regroup(from.size(), to.size());
  return source;
}

//===----------------------------------------------------------------------===//
// TransposeOp
//===----------------------------------------------------------------------===//

LogicalResult TransposeOp::inferReturnTypes(MLIRContext *, OptionalLoc loc,
                                            Adaptor op,
                                            SmallVectorImpl<Type> &types) {
  TensorType input = getTensorType(op.getInput());
  auto emit = [&] {
    return loc ? mlir::emitError(*loc) : InFlightDiagnostic();
  };
  if (failed(verifyOrder(emit, op.getPermutation(), input.getRank())))
    return failure();
  types.push_back(
      input.with(applyPermutation(input.getShape(), op.getPermutation())));
  return success();
}

OperandIndex TransposeOp::getOperandIndex(unsigned, ArrayRef<Size> index) {
  OperandIndex source{Sizes(index.size())};
  for (auto [position, dim] : llvm::zip(index, getPermutation()))
    source.index[dim] = position;
  return source;
}

//===----------------------------------------------------------------------===//
// SliceOp
//===----------------------------------------------------------------------===//

LogicalResult SliceOp::verify() {
  TensorType input = getInput().getType();
  if (failed(verifyCount(getLoc(), "starts", getStarts().size(), input)) ||
      failed(verifyCount(getLoc(), "steps", getSteps().size(), input)) ||
      failed(verifyCount(getLoc(), "sizes", getType().getRank(), input)))
    return failure();
  if (llvm::is_contained(getSteps(), 0))
    return emitOpError("expected nonzero steps, got [") << getSteps() << "]";
  return verifyView(*this);
}

std::pair<Size, Size> SliceOp::getSpan(size_t dim) {
  Size first = getStarts()[dim];
  Size last = first + (getType().getShape()[dim] - 1) * getSteps()[dim];
  return getSteps()[dim] < 0 ? std::pair(last, first) : std::pair(first, last);
}

void SliceOp::getConstraints(SmallVectorImpl<SizeConstraint> &constraints) {
  Size zero = Size::get(getContext(), 0);
  for (auto [dim, whole] : llvm::enumerate(getShape(getInput()))) {
    // An empty slice ends one step before its start, so it passes anywhere
    // within a step of the input.
    auto [low, high] = getSpan(dim);
    std::string meaning =
        "the slice to lie inside dimension " + std::to_string(dim);
    constraints.push_back({zero, SizeConstraint::LessEqual, low, meaning});
    constraints.push_back(
        {high + 1, SizeConstraint::LessEqual, whole, meaning});
  }
}

OperandIndex SliceOp::getOperandIndex(unsigned, ArrayRef<Size> index) {
  OperandIndex source;
  for (auto [position, start, step] : llvm::zip(index, getStarts(), getSteps()))
    source.index.push_back(start + position * step);
  return source;
}

//===----------------------------------------------------------------------===//
// PadOp
//===----------------------------------------------------------------------===//

LogicalResult PadOp::inferReturnTypes(MLIRContext *, OptionalLoc loc,
                                      Adaptor op,
                                      SmallVectorImpl<Type> &types) {
  TensorType input = getTensorType(op.getInput());
  if (failed(verifyCount(loc, "low counts", op.getLow().size(), input)) ||
      failed(verifyCount(loc, "high counts", op.getHigh().size(), input)))
    return failure();
  Sizes shape;
  for (auto [low, size, high] :
       llvm::zip(op.getLow(), input.getShape(), op.getHigh()))
    shape.push_back(low + size + high);
  return inferTensor(loc, shape, input.getElementType(), types);
}

LogicalResult PadOp::verify() { return verifySizeConstraints(*this); }

void PadOp::getConstraints(SmallVectorImpl<SizeConstraint> &constraints) {
  for (Size count : llvm::concat<const Size>(getLow(), getHigh()))
    constraints.push_back({Size::get(getContext(), 0),
                           SizeConstraint::LessEqual, count,
                           "padding that is not negative"});
}

/// Moves `source` into a part of `size` elements along `dim`, which has
/// `before` and `after` elements around it.
static void enterPart(OperandIndex &source, size_t dim, Size before, Size size,
                      Size after) {
  Size &position = source.index[dim];
  position = position - before;
  if (!before.is(0))
    source.conditions.push_back(position);
  if (!after.is(0))
    source.conditions.push_back(size - 1 - position);
}

OperandIndex PadOp::getOperandIndex(unsigned, ArrayRef<Size> index) {
  OperandIndex source{Sizes(index)};
  for (const auto &[dim, low, size, high] :
       llvm::enumerate(getLow(), getShape(getInput()), getHigh()))
    enterPart(source, dim, low, size, high);
  return source;
}

//===----------------------------------------------------------------------===//
// ConcatOp
//===----------------------------------------------------------------------===//

LogicalResult ConcatOp::inferReturnTypes(MLIRContext *context, OptionalLoc loc,
                                         Adaptor op,
                                         SmallVectorImpl<Type> &types) {
  if (op.getInputs().empty())
    return emitOptionalError(loc, "expected at least one input");
  TensorType first = getTensorType(op.getInputs().front());
  auto dim = static_cast<int64_t>(op.getDim());
  if (failed(verifyDim(loc, dim, first.getRank())))
    return failure();

  Sizes shape(first.getShape());
  Size total = Size::get(context, 0);
  for (auto [position, input] : llvm::enumerate(op.getInputs())) {
    TensorType type = getTensorType(input);
    if (type.getRank() == first.getRank())
      shape[dim] = type.getShape()[dim];
    if (type.getShape() != ArrayRef<Size>(shape) ||
        type.getElementType() != first.getElementType())
      return emitOptionalError(loc, "expected input ", position,
                               " to differ from ", first, " only in dimension ",
                               dim, ", got ", type);
    total = total + shape[dim];
  }
  shape[dim] = total;
  return inferTensor(loc, shape, first.getElementType(), types);
}

OperandIndex ConcatOp::getOperandIndex(unsigned operand, ArrayRef<Size> index) {
  size_t dim = getDim();
  SmallVector<Term> terms;
  for (Value input : getInputs().take_front(operand))
    llvm::append_range(terms, getShape(input)[dim].getTerms());
  Size before = Size::get(getContext(), terms);
  Size size = getShape(getInputs()[operand])[dim];
  OperandIndex source{Sizes(index)};
  enterPart(source, dim, before, size,
            getType().getShape()[dim] - before - size);
  return source;
}

} // namespace fuser::fusion
