//===- Signature.cpp - What a function says of its arguments --------------===//

#include "fuser/Dialect/Fusion/IR/Signature.h"

#include "fuser/Dialect/Fusion/IR/Size.h"

using namespace mlir;

namespace fuser::fusion {

std::optional<Sizes> getStatedStrides(TensorType type,
                                      DictionaryAttr attributes) {
  if (!attributes)
    return std::nullopt;
  if (auto strides = attributes.getAs<SizesAttr>(stridesName))
    return Sizes(strides.getValue());
  if (auto order = attributes.getAs<DenseI64ArrayAttr>(orderName))
    return getDenseStrides(type.getShape(), order);
  return std::nullopt;
}

Sizes getStridesOrDense(Type type, DictionaryAttr attributes) {
  auto tensor = cast<TensorType>(type);
  return getStatedStrides(tensor, attributes)
      .value_or(getDenseStrides(tensor.getShape()));
}

Sizes getArgumentStrides(func::FuncOp func, unsigned argument) {
  return getStridesOrDense(func.getArgumentTypes()[argument],
                           func.getArgAttrDict(argument));
}

Sizes getResultStrides(func::FuncOp func, unsigned result) {
  return getStridesOrDense(func.getResultTypes()[result],
                           func.getResultAttrDict(result));
}

std::optional<unsigned> getUpdatedArgument(func::FuncOp func, unsigned result) {
  if (auto argument =
          func.getResultAttrOfType<IntegerAttr>(result, updatesName))
    return argument.getInt();
  return std::nullopt;
}

LogicalResult verifyOrder(function_ref<InFlightDiagnostic()> emitError,
                          ArrayRef<int64_t> order, int64_t rank) {
  if (std::ranges::is_permutation(order, llvm::to_vector(llvm::seq(rank))))
    return success();
  return emitError() << "expected a permutation of " << rank
                     << " dimensions, got [" << order << "]";
}

std::optional<Solution> solveForSymbol(Size size,
                                       function_ref<bool(StringAttr)> isBound) {
  MLIRContext *context = size.getContext();
  for (const Term &term : size.getTerms()) {
    Atom atom = term.factors.size() == 1 ? *term.atoms().begin() : Atom();
    if (!atom || atom.getKind() != AtomKind::Symbol || isBound(atom.getName()))
      continue;
    Size offset = size - Size::get(context, term);
    bool known = true;
    offset.walkSymbols([&](StringAttr name) { known &= isBound(name); });
    if (known)
      return Solution{atom.getName(), term.coefficient, offset};
  }
  return std::nullopt;
}

DenseMap<Value, Value> getOverlapGroups(func::FuncOp func) {
  DenseMap<Attribute, Value> firsts;
  DenseMap<Value, Value> groups;
  for (auto [position, argument] : llvm::enumerate(func.getArguments()))
    if (Attribute group = func.getArgAttr(position, overlapsName))
      groups[argument] = firsts.try_emplace(group, argument).first->second;
  return groups;
}

} // namespace fuser::fusion
