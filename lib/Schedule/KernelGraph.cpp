//===- KernelGraph.cpp - A kernel as a function of its position -----------===//

#include "fuser/Schedule/KernelGraph.h"

#include "Expander.h"
#include "fuser/Schedule/AxisMap.h"
#include "fuser/Schedule/Placement.h"

using namespace mlir;

namespace fuser::fusion {

/// Checks that the function is what segmentation and outlining would make.
static LogicalResult verifyKernel(func::FuncOp kernel) {
  if (!llvm::hasSingleElement(kernel.getBody()) || !kernel.getNumResults())
    return kernel.emitError("expected a kernel of one block, with results");
  for (Operation &op : kernel.front().without_terminator()) {
    if (isa<CutOp>(op))
      return op.emitOpError("cannot be part of a kernel");
    // No placement can tell the rows of an empty tensor apart.
    if (auto reduce = dyn_cast<ReduceOp>(op);
        reduce && getTensorType(reduce.getInput()).getNumElements().is(0))
      return op.emitOpError("cannot be part of a kernel, since its input is "
                            "empty; --fusion-simplify makes it a constant");
  }
  return verifyPlacements(kernel.front());
}

static LogicalResult verifyTile(func::FuncOp kernel, PlaceAttr tile) {
  Factors all(tile.getRows());
  llvm::append_range(all, tile.getColumns());
  for (Operation &op : kernel.front())
    if (PlaceAttr place = getPlacement(&op);
        place && (hasFixedColumns(&op) || !place.getColumns().empty() ||
                  complement(all, place.getNumRows()) != Factors()))
      return kernel.emitError("expected a tile that covers the elements of a "
                              "kernel with no columns once, got ")
             << tile;
  return success();
}

std::unique_ptr<KernelGraph>
KernelGraph::expand(func::FuncOp kernel, PlaceAttr tile, bool isOnline) {
  auto graph = std::make_unique<KernelGraph>(kernel, tile, isOnline);
  if (failed(verifyKernel(kernel)) ||
      (tile && failed(verifyTile(kernel, tile))) ||
      failed(expandElements(*graph)))
    return nullptr;
  return graph;
}

int64_t KernelGraph::getGroupSize() const {
  unsigned size = 1;
  for (const Node &node : nodes)
    if (node.kind == Node::Group)
      size = std::max(size, node.number);
  return size;
}

const Node *KernelGraph::getOrderedStore() const {
  for (const Node &node : nodes)
    if (node.kind == Node::Store && node.columns && node.op &&
        cast<ScatterOp>(node.op).isOrdered())
      return &node;
  return nullptr;
}

} // namespace fuser::fusion
