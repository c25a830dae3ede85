//===- Placement.cpp - Where a kernel computes each element ---------------===//

#include "fuser/Schedule/Placement.h"

#include "fuser/Dialect/Fusion/IR/Signature.h"
#include "fuser/Schedule/AxisMap.h"

using namespace mlir;

namespace fuser::fusion {

Value getDomain(Operation *op) {
  if (auto scatter = dyn_cast<ScatterOp>(op))
    return scatter.getUpdates();
  return isa<ReduceOp, CumsumOp>(op) ? op->getOperand(0) : op->getResult(0);
}

PlaceAttr getPlacement(Operation *op) {
  return dyn_cast_or_null<PlaceAttr>(op->getDiscardableAttr(placeName));
}

Order getMemoryOrder(Value tensor) {
  TensorType type = getTensorType(tensor);
  Order order;
  if (isa<OpResult>(tensor))
    order.assign(getOrderHint(tensor));
  else if (auto func =
               dyn_cast<func::FuncOp>(tensor.getParentBlock()->getParentOp()))
    order = getStatedOrder(
                type,
                func.getArgAttrDict(cast<BlockArgument>(tensor).getArgNumber()))
                .value_or(order);
  return order.empty() ? getRowMajor(type.getRank()) : order;
}

/// The axes of an anchor's domain that must be its columns, ascending.
static SmallVector<int64_t> getColumnAxes(Operation *op) {
  if (auto reduce = dyn_cast<ReduceOp>(op))
    return llvm::to_vector(reduce.getDims());
  if (auto scan = dyn_cast<CumsumOp>(op))
    return {static_cast<int64_t>(scan.getDim())};
  if (auto scatter = dyn_cast<ScatterOp>(op); scatter && scatter.isOrdered())
    return {static_cast<int64_t>(scatter.getDim())};
  return {};
}

PlaceAttr getDefaultPlacement(Operation *op) {
  Value domain = getDomain(op);
  SmallVector<int64_t> rows, columns, columnAxes = getColumnAxes(op);
  for (int64_t axis : getMemoryOrder(domain))
    (llvm::is_contained(columnAxes, axis) ? columns : rows).push_back(axis);
  return PlaceAttr::get(op->getContext(), getFactors(getShape(domain), rows),
                        getFactors(getShape(domain), columns));
}

bool hasFixedColumns(Operation *op) {
  return isa<ReduceOp>(op) || !getColumnAxes(op).empty();
}

bool hasInnerRows(Operation *op) {
  Value domain = getDomain(op);
  for (int64_t axis : llvm::reverse(getMemoryOrder(domain)))
    if (!getShape(domain)[axis].is(1))
      return !llvm::is_contained(getColumnAxes(op), axis);
  return false;
}

bool canBeTotal(Operation *op) {
  auto reduce = dyn_cast<ReduceOp>(op);
  return reduce && !findsPosition(reduce.getKind()) &&
         reduce.getKind() != ReduceKind::Variance;
}

bool isTotal(Operation *op) {
  PlaceAttr place = getPlacement(op);
  if (!place || !canBeTotal(op) || getGroupSize(op))
    return false;
  Size total = getTensorType(getDomain(op)).getNumElements();
  PlaceAttr alone = getDefaultPlacement(op);
  auto kept = complement(alone.getColumns(), total);
  return place != alone && complement(place.getColumns(), total) != kept &&
         complement(place.getRows(), total) == kept;
}

static int64_t toGroupSize(Size extent) {
  int64_t size = extent.getConstant().value_or(0);
  return size > 1 && size <= maxGroupSize && llvm::isPowerOf2_64(size) ? size
                                                                       : 0;
}

int64_t getGroupSize(Operation *op) {
  PlaceAttr place = getPlacement(op);
  if (!place || place.getColumns().empty())
    return 0;
  FactorAttr innermost = place.getColumns().back();
  if (!hasFixedColumns(op))
    return innermost.getStride().is(0) ? toGroupSize(innermost.getExtent()) : 0;
  PlaceAttr alone = getDefaultPlacement(op);
  bool isGroup = isa<ReduceOp>(op) &&
                 place.getNumColumns() != alone.getNumColumns() &&
                 place == adoptRowsInGroups(alone, place);
  return isGroup ? toGroupSize(alone.getNumColumns()) : 0;
}

PlaceAttr adoptRowsInGroups(PlaceAttr alone, PlaceAttr rows) {
  Size size = alone.getNumColumns();
  Factors taken(rows.getRows());
  llvm::append_range(taken, alone.getColumns());
  auto columns = complement(taken, alone.getNumRows() * size);
  if (!columns || !toGroupSize(size))
    return {};
  llvm::append_range(*columns, alone.getColumns());
  return PlaceAttr::get(alone.getContext(), rows.getRows(), coalesce(*columns));
}

PlaceAttr getGroupsOf(PlaceAttr place, int64_t size) {
  MLIRContext *context = place.getContext();
  Size unit = Size::get(context, size);
  Size count = divideExactly(place.getNumColumns(), unit);
  if (!count)
    return {};
  auto groups = AxisMap::ofFactors(place.getColumns())
                    .apply(FactorAttr::get(context, count, unit));
  return groups ? PlaceAttr::get(context, place.getRows(), *groups) : nullptr;
}

PlaceAttr repeatInGroups(PlaceAttr place, int64_t size) {
  MLIRContext *context = place.getContext();
  Factors columns(place.getColumns());
  columns.push_back(FactorAttr::get(context, Size::get(context, size),
                                    Size::get(context, 0)));
  return PlaceAttr::get(context, place.getRows(), columns);
}

PlaceAttr transpose(PlaceAttr place) {
  return PlaceAttr::get(place.getContext(), place.getColumns(),
                        place.getRows());
}

PlaceAttr getColumnsOf(PlaceAttr place) {
  return PlaceAttr::get(place.getContext(), {}, place.getColumns());
}

PlaceAttr getRowsOf(PlaceAttr place) {
  if (place.getColumns().empty())
    return place;
  return PlaceAttr::get(place.getContext(), place.getRows(), {});
}

PlaceAttr adoptRows(PlaceAttr alone, PlaceAttr rows, bool fixedColumns) {
  if (alone.getRows() == rows.getRows())
    return alone;
  MLIRContext *context = alone.getContext();
  Size total = alone.getNumRows() * alone.getNumColumns();
  if (fixedColumns) {
    std::optional<Factors> rest = complement(rows.getRows(), total);
    if (!rest || rest != complement(alone.getRows(), total))
      return {};
    return PlaceAttr::get(context, rows.getRows(), alone.getColumns());
  }

  // The default rows count through memory. Taking the complement there leaves
  // the columns in memory order.
  AxisMap fromMemory = AxisMap::ofFactors(alone.getRows());
  std::optional<Factors> taken = fromMemory.invert().apply(rows.getRows());
  auto rest = taken ? complement(*taken, total) : std::nullopt;
  auto columns = rest ? fromMemory.apply(*rest) : std::nullopt;
  return columns ? PlaceAttr::get(context, rows.getRows(), *columns) : nullptr;
}

bool Availability::intersect(Availability other) {
  if (place && other.place && afterRows != other.afterRows)
    return false;
  if (!place || (other.perColumn && !perColumn))
    std::swap(*this, other);
  if (other.groupSize || (groupSize && other.perColumn))
    return groupSize == other.groupSize && place == other.place;
  return other.admits(place);
}

bool Availability::admits(PlaceAttr anchor) const {
  if (groupSize)
    return place == getGroupsOf(anchor, groupSize);
  return !place ||
         (perColumn ? place == anchor : place.getRows() == anchor.getRows());
}

} // namespace fuser::fusion
