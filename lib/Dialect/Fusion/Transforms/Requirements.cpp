//===- Requirements.cpp - What a call must check of its sizes -------------===//

#include "fuser/Dialect/Fusion/Transforms/Requirements.h"

#include "fuser/Dialect/Fusion/IR/FusionOps.h"
#include "fuser/Dialect/Fusion/IR/Signature.h"

using namespace mlir;

namespace fuser::fusion {

static ArrayRef<Attribute> getRecorded(func::FuncOp func) {
  auto recorded = func->getAttrOfType<ArrayAttr>(requiresName);
  return recorded ? recorded.getValue() : ArrayRef<Attribute>();
}

SmallVector<Requirement> getRequirements(func::FuncOp func) {
  MLIRContext *context = func.getContext();
  SmallVector<Requirement> requirements;
  DenseSet<RangeAttr> seen;
  for (Attribute entry : getRecorded(func)) {
    auto fields = cast<ArrayAttr>(entry);
    if (auto range = cast<RangeAttr>(fields[0]); seen.insert(range).second)
      requirements.push_back(
          {range, cast<StringAttr>(fields[1]), cast<LocationAttr>(fields[2])});
  }

  SizeFacts facts(func);
  func.walk<WalkOrder::PreOrder>([&](Operation *op) {
    for (const SizeConstraint &constraint : getSizeConstraints(op)) {
      auto range = RangeAttr::get(
          context, constraint.rhs - constraint.lhs, 0,
          constraint.relation == SizeConstraint::Equal ? 0 : INT64_MAX);
      if (!seen.insert(range).second || facts.holds(constraint) == true)
        continue;
      auto message = StringAttr::get(
          context, op->getName().getStringRef() + ": expected " +
                       constraint.meaning + ", but " + constraint.str() +
                       " is false");
      requirements.push_back({range, message, op->getLoc()});
    }
  });
  return requirements;
}

void keepRequirements(func::FuncOp func, ArrayRef<Requirement> earlier) {
  if (earlier.empty())
    return;
  DenseSet<RangeAttr> kept;
  for (const Requirement &requirement : getRequirements(func))
    kept.insert(requirement.range);
  Builder builder(func.getContext());
  SmallVector<Attribute> recorded(getRecorded(func));
  for (const auto &[range, message, loc] : earlier)
    if (!kept.contains(range))
      recorded.push_back(
          builder.getArrayAttr({range, message, LocationAttr(loc)}));
  if (!recorded.empty())
    func->setDiscardableAttr(requiresName, builder.getArrayAttr(recorded));
}

} // namespace fuser::fusion
