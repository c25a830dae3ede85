//===- AxisMap.cpp - How digits of an index move between tensors ----------===//

#include "fuser/Schedule/AxisMap.h"

#include "fuser/Schedule/Placement.h"

using namespace mlir;

namespace fuser::fusion {

//===----------------------------------------------------------------------===//
// Factors
//===----------------------------------------------------------------------===//

/// Adds a new innermost digit, and keeps the list coalesced.
static void append(Factors &factors, Size extent, Size stride) {
  if (extent.is(1))
    return;
  if (!factors.empty() && factors.back().getStride() == extent * stride)
    extent = extent * factors.pop_back_val().getExtent();
  factors.push_back(FactorAttr::get(extent.getContext(), extent, stride));
}

Factors getFactors(ArrayRef<Size> shape, ArrayRef<int64_t> axes) {
  Sizes strides = getDenseStrides(shape);
  Factors factors;
  for (int64_t axis : axes)
    append(factors, shape[axis], strides[axis]);
  return factors;
}

Factors coalesce(ArrayRef<FactorAttr> factors) {
  Factors coalesced;
  for (FactorAttr factor : factors)
    append(coalesced, factor.getExtent(), factor.getStride());
  return coalesced;
}

std::optional<Factors> complement(ArrayRef<FactorAttr> factors, Size total) {
  // Peel the factors from the outside, and note the gap above each.
  Factors remaining = coalesce(factors), gaps;
  while (!remaining.empty()) {
    FactorAttr *outermost = llvm::find_if(remaining, [&](FactorAttr outer) {
      return llvm::all_of(remaining, [&](FactorAttr inner) {
        return divideExactly(outer.getStride(), inner.getStride());
      });
    });
    if (outermost == remaining.end())
      return std::nullopt;
    Size end = outermost->getExtent() * outermost->getStride();
    Size gap = divideExactly(total, end);
    if (!gap)
      return std::nullopt;
    append(gaps, gap, end);
    total = outermost->getStride();
    remaining.erase(outermost);
  }
  append(gaps, total, Size::get(total.getContext(), 1));
  return gaps;
}

//===----------------------------------------------------------------------===//
// The maps of ops
//===----------------------------------------------------------------------===//

/// For each axis of the result, its stride in the operand: 0 if the index rule
/// ignores the axis, and null if it does more than copy all of it.
static Sizes probeIndexRule(IndexRuleOp op, OpOperand &operand) {
  ArrayRef<Size> from = getShape(op->getResult(0));
  ArrayRef<Size> to = getShape(operand.get());
  Sizes index;
  for (size_t axis : llvm::seq(from.size()))
    index.push_back(
        Size::getSymbol(op->getContext(), "index#" + std::to_string(axis)));

  Sizes strides(from.size(), Size::get(op->getContext(), 0));
  Sizes source = op.getOperandIndex(operand.getOperandNumber(), index).index;
  for (auto [position, size, stride] :
       llvm::zip(source, to, getDenseStrides(to)))
    position.walkSymbols([&](StringAttr name) {
      for (auto [axis, symbol] : llvm::enumerate(index))
        if (symbol.getAtom().getName() == name)
          strides[axis] =
              position == symbol && size == from[axis] ? stride : Size();
    });
  return strides;
}

/// The same for the operands of a gather or a scatter.
static Sizes getIndexedStrides(OpOperand &operand, size_t dim) {
  Operation *op = operand.getOwner();
  Sizes strides = getDenseStrides(getShape(operand.get()));
  if (operand.getOperandNumber() == 0) {
    strides[dim] = Size();
  } else if (strides.size() == 1) {
    strides.assign(getShape(op->getResult(0)).size(),
                   Size::get(op->getContext(), 0));
    strides[dim] = Size::get(op->getContext(), 1);
  }
  return strides;
}

bool AxisMap::keepsIndex(OpOperand &operand) {
  Operation *op = operand.getOwner();
  if (auto scatter = dyn_cast<ScatterOp>(op))
    return &operand == &scatter.getUpdatesMutable();
  return op->hasTrait<Elementwise>() ||
         isa<ReshapeOp, CutOp, ReduceOp, CumsumOp>(op);
}

AxisMap AxisMap::ofOperand(OpOperand &operand) {
  if (keepsIndex(operand))
    return {};
  Operation *op = operand.getOwner();
  ArrayRef<Size> shape = getShape(getDomain(op));
  if (auto rule = dyn_cast<IndexRuleOp>(op))
    return {shape, probeIndexRule(rule, operand)};
  if (auto gather = dyn_cast<GatherOp>(op))
    return {shape, getIndexedStrides(operand, gather.getDim())};
  if (auto scatter = dyn_cast<ScatterOp>(op))
    return {shape, getIndexedStrides(operand, scatter.getDim())};
  // What remains is a seed, which all elements share.
  return {shape, Sizes(shape.size(), Size::get(op->getContext(), 0))};
}

AxisMap AxisMap::ofReduction(ReduceOp op) {
  Sizes strides = getDenseStrides(getShape(op.getInput()));
  for (int64_t dim : llvm::reverse(op.getDims()))
    strides.erase(strides.begin() + dim);
  return {op.getType().getShape(), strides};
}

AxisMap AxisMap::ofFactors(ArrayRef<FactorAttr> factors) {
  Sizes extents, strides;
  for (FactorAttr factor : factors) {
    extents.push_back(factor.getExtent());
    strides.push_back(factor.getStride());
  }
  return {extents, strides};
}

//===----------------------------------------------------------------------===//
// AxisMap
//===----------------------------------------------------------------------===//

AxisMap::AxisMap(ArrayRef<Size> shape, ArrayRef<Size> strides)
    : isIdentity(false) {
  for (auto [extent, from, to] :
       llvm::zip(shape, getDenseStrides(shape), strides)) {
    if (!to || extent.is(1))
      continue;
    if (!digits.empty() && digits.back().from == extent * from &&
        digits.back().to == extent * to)
      digits.back() = {digits.back().extent * extent, from, to};
    else
      digits.push_back({extent, from, to});
  }
}

AxisMap AxisMap::invert() const {
  AxisMap inverse = *this;
  llvm::erase_if(inverse.digits, [](Digit digit) { return digit.to.is(0); });
  for (Digit &digit : inverse.digits)
    std::swap(digit.from, digit.to);
  return inverse;
}

/// Appends the pieces that `factor` falls into, one for each digit it meets.
bool AxisMap::applyTo(FactorAttr factor, Factors &mapped) const {
  Size extent = factor.getExtent(), stride = factor.getStride();
  if (stride.is(0)) {
    append(mapped, extent, stride);
    return true;
  }
  SmallVector<std::pair<Size, Size>, 4> pieces;
  for (size_t pass = 0; pass < digits.size() && !extent.is(1); ++pass) {
    for (Digit digit : llvm::reverse(digits)) {
      // How far the rest of the factor starts above the digit, and how much of
      // the digit lies beyond that.
      Size offset = divideExactly(stride, digit.from);
      Size room = offset ? divideExactly(digit.extent, offset) : Size();
      if (!room || room.is(1))
        continue;
      Size piece = divideExactly(room, extent) ? extent : room;
      extent = divideExactly(extent, piece);
      if (!extent)
        return false;
      pieces.emplace_back(piece, digit.to * offset);
      stride = stride * piece;
      break;
    }
  }
  for (auto [piece, to] : llvm::reverse(pieces))
    append(mapped, piece, to);
  return extent.is(1);
}

std::optional<Factors> AxisMap::apply(ArrayRef<FactorAttr> factors) const {
  if (isIdentity)
    return Factors(factors);
  Factors mapped;
  for (FactorAttr factor : factors)
    if (!applyTo(factor, mapped))
      return std::nullopt;
  return mapped;
}

PlaceAttr AxisMap::apply(PlaceAttr place) const {
  if (isIdentity || !place)
    return place;
  std::optional<Factors> rows = apply(place.getRows());
  std::optional<Factors> columns = apply(place.getColumns());
  if (!rows || !columns)
    return {};
  return PlaceAttr::get(place.getContext(), *rows, *columns);
}

} // namespace fuser::fusion
