//===- VerifyPlacements.cpp - Check that a block can be one kernel --------===//
//
// One walk carries the rows of each reduction, and the rows and columns of each
// scan, forward through the axis maps of its users. Each anchor that they reach
// must be placed alike.
//
//===----------------------------------------------------------------------===//

#include "fuser/Dialect/Fusion/IR/Signature.h"
#include "fuser/Schedule/AxisMap.h"
#include "fuser/Schedule/Placement.h"

using namespace mlir;

namespace fuser::fusion {

/// Checks that the factors number each element of the domain once, and that the
/// columns are those which the op needs.
static LogicalResult verifySplit(Operation *op, PlaceAttr place) {
  PlaceAttr alone = getDefaultPlacement(op);
  TensorType domain = getTensorType(getDomain(op));
  Size total = domain.getNumElements();
  if (place == alone ||
      (total.is(0) && place.getNumRows() * place.getNumColumns() == total))
    return success();

  Factors all(place.getRows());
  llvm::append_range(all, place.getColumns());
  if (getGroupSize(op) && !hasFixedColumns(op))
    all.pop_back();
  if (complement(all, total) != Factors())
    return op->emitOpError("expected a placement that covers each element of ")
           << domain << " once, got " << place;
  if (hasFixedColumns(op) && !isTotal(op) && !getGroupSize(op) &&
      complement(place.getColumns(), total) !=
          complement(alone.getColumns(), total))
    return op->emitOpError("expected the columns of ")
           << alone << ", got " << place;
  return success();
}

static LogicalResult verifyScatter(ScatterOp op) {
  if (!isa<BlockArgument>(op.getInput()))
    return op.emitOpError("expected an argument of the kernel as its input");
  if (!op->hasOneUse() || !op->user_begin()->hasTrait<OpTrait::IsTerminator>())
    return op.emitOpError("expected to be a result of the kernel, with no "
                          "other use");
  return success();
}

namespace {

class PlacementVerifier {
public:
  LogicalResult verify(Operation *op) {
    Availability inputs;
    for (OpOperand &operand : op->getOpOperands())
      if (failed(gather(operand, inputs)))
        return failure();
    if (isa<ReduceOp, CumsumOp, ScatterOp>(op) ||
        llvm::any_of(op->getUsers(), [](Operation *user) {
          return user->hasTrait<OpTrait::IsTerminator>();
        }))
      return verifyAnchor(op, inputs);
    if (inputs)
      available[op->getResult(0)] = inputs;
    return success();
  }

private:
  /// Restricts `inputs` to where the operand is available.
  LogicalResult gather(OpOperand &operand, Availability &inputs) {
    Availability own = available.lookup(operand.get());
    if (!own)
      return success();
    Operation *op = operand.getOwner();
    own.place = AxisMap::ofOperand(operand).invert().apply(own.place);
    if (own && inputs.intersect(own))
      return success();
    return op->emitOpError("reads operand ")
           << operand.getOperandNumber()
           << (own.afterRows   ? " outside the column where a total"
               : own.groupSize ? " outside the group where a reduction"
               : own.perColumn ? " outside the row and column where a scan"
                               : " outside the row where a reduction")
           << " of this kernel computes it";
  }

  LogicalResult verifyAnchor(Operation *op, Availability inputs) {
    PlaceAttr place = getPlacement(op);
    if (!place || !isa<TensorType>(op->getResultTypes().front()))
      return op->emitOpError("expected a tensor with a ") << placeName;
    if (failed(verifySplit(op, place)))
      return failure();
    if (inputs.afterRows && isa<ReduceOp, CumsumOp, ScatterOp>(op))
      return op->emitOpError("cannot follow a total in its kernel");
    if (!rows && !inputs.afterRows)
      rows = place.getNumRows();
    if (!inputs.afterRows && place.getNumRows() != rows)
      return op->emitOpError("expected the kernel's ")
             << rows.str() << " rows, got " << place.getNumRows().str();

    place = PlaceAttr::get(op->getContext(), coalesce(place.getRows()),
                           coalesce(place.getColumns()));
    if (!inputs.admits(place))
      return op->emitOpError("expected the ")
             << (inputs.perColumn ? "rows and columns" : "rows")
             << " of what it reads, " << inputs.place << ", got " << place;
    if (auto scatter = dyn_cast<ScatterOp>(op))
      return verifyScatter(scatter);

    if (isa<CumsumOp>(op))
      inputs = {place, /*perColumn=*/true};
    if (auto reduce = dyn_cast<ReduceOp>(op)) {
      bool total = isTotal(op);
      int64_t group = getGroupSize(op);
      inputs = {AxisMap::ofReduction(reduce).invert().apply(
                    total   ? getColumnsOf(place)
                    : group ? getGroupsOf(place, group)
                            : getRowsOf(place)),
                total || group, total, group};
      if (!inputs)
        return op->emitOpError("expected rows that split its result evenly, "
                               "got ")
               << place;
    }
    available[op->getResult(0)] = inputs;
    return success();
  }

  DenseMap<Value, Availability> available;
  Size rows;
};

} // namespace

LogicalResult verifyPlacements(Block &body) {
  for (OpOperand &result : body.getTerminator()->getOpOperands())
    if (isa<BlockArgument>(result.get()))
      return result.getOwner()->emitOpError("expected an op to define result ")
             << result.getOperandNumber() << ", got an argument";
  PlacementVerifier verifier;
  for (Operation &op : body.without_terminator()) {
    if (!isa_and_nonnull<FusionDialect>(op.getDialect()) || isStep(&op))
      return op.emitOpError("cannot be part of a kernel");
    if (failed(verifier.verify(&op)))
      return failure();
  }
  return success();
}

} // namespace fuser::fusion
