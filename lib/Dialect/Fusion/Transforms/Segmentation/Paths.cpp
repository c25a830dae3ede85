//===- Paths.cpp - The ops between a reader and what it reads -------------===//

#include "Paths.h"

using namespace mlir;

namespace fuser::fusion::segmentation {

const Path *Paths::get(OpOperand &operand, const Path *rest,
                       function_ref<AxisMap()> makeMap) {
  Operation *op = operand.getOwner();
  auto gather = dyn_cast<GatherOp>(op);
  std::unique_ptr<Path::Hop> &hop =
      hops[{op->getName(), op->getPropertiesAsAttribute(),
            op->getResultTypes().front(), operand.getOperandNumber(),
            operand.get().getType(), gather ? gather.getIndices() : nullptr}];
  if (!hop) {
    AxisMap map = makeMap();
    hop = std::make_unique<Path::Hop>(Path::Hop{map, map.invert()});
    if (isa<PadOp, ConcatOp>(op))
      hop->share = estimates.getElements(operand.get()) /
                   estimates.getElements(op->getResult(0));
  }
  std::unique_ptr<Path> &path = paths[{hop.get(), rest}];
  if (!path)
    path = std::make_unique<Path>(
        Path{hop.get(), rest, hop->share * (rest ? rest->share : 1)});
  return path.get();
}

const Path *Paths::prepend(OpOperand &operand, const Path *rest) {
  if (AxisMap::keepsIndex(operand))
    return rest;
  return get(operand, rest, [&] { return AxisMap::ofOperand(operand); });
}

const Path *Paths::ofReduction(ReduceOp op) {
  return get(op.getInputMutable(), nullptr,
             [&] { return AxisMap::ofReduction(op); });
}

// Both recurse along a path, which is no longer than what one node may inline.

PlaceAttr Paths::toSource(const Path *path, PlaceAttr place) {
  if (!path || !place)
    return place;
  if (auto known = atSource.find({path, place}); known != atSource.end())
    return known->second;
  PlaceAttr moved = toSource(path->rest, path->hop->map.apply(place));
  return atSource[{path, place}] = moved;
}

PlaceAttr Paths::toReader(const Path *path, PlaceAttr place) {
  if (!path || !place)
    return place;
  if (auto known = atReader.find({path, place}); known != atReader.end())
    return known->second;
  PlaceAttr moved = toReader(path->rest, place);
  return atReader[{path, place}] =
             moved ? path->hop->inverse.apply(moved) : nullptr;
}

} // namespace fuser::fusion::segmentation
