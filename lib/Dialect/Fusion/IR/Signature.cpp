//===- Signature.cpp - What a function says of its arguments --------------===//

#include "fuser/Dialect/Fusion/IR/Signature.h"

#include "fuser/Dialect/Fusion/IR/FusionOps.h"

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

static Sizes getStrides(Type type, DictionaryAttr attributes) {
  auto tensor = cast<TensorType>(type);
  return getStatedStrides(tensor, attributes)
      .value_or(getDenseStrides(tensor.getShape()));
}

Sizes getArgumentStrides(func::FuncOp func, unsigned argument) {
  return getStrides(func.getArgumentTypes()[argument],
                    func.getArgAttrDict(argument));
}

Sizes getResultStrides(func::FuncOp func, unsigned result) {
  return getStrides(func.getResultTypes()[result],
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

namespace {

/// The symbols that have a value, as a walk through a function goes on.
class BoundSymbols {
public:
  /// Binds all that the sizes determine, in whatever order that takes.
  void bind(SmallVector<Size> sizes) {
    auto isBound = [&](StringAttr name) { return bound.contains(name); };
    for (size_t before = SIZE_MAX; bound.size() != before;) {
      before = bound.size();
      llvm::erase_if(sizes, [&](Size size) {
        std::optional<Solution> solution = solveForSymbol(size, isBound);
        return solution && bound.insert(solution->symbol).second;
      });
    }
  }

  /// Checks the symbols in a type or an attribute of `op`.
  template <typename T>
  LogicalResult verify(T element, Operation *op) {
    walker.walk(element);
    if (!offender)
      return success();
    if (!isValidSymbolName(offender))
      return op->emitOpError("uses the reserved symbol ") << offender;
    return op->emitOpError("uses the symbol ")
           << offender << ", which no argument or earlier call binds";
  }

  BoundSymbols() {
    // The walker visits each size once, which suits a set that only grows.
    walker.addWalk([this](Size size) {
      size.walkSymbols([&](StringAttr name) {
        if (!offender && (!bound.contains(name) || !isValidSymbolName(name)))
          offender = name;
      });
    });
  }

private:
  DenseSet<StringAttr> bound;
  AttrTypeWalker walker;
  StringAttr offender;
};

SmallVector<Size> getDims(TypeRange types) {
  SmallVector<Size> sizes;
  for (Type type : types)
    if (auto tensor = dyn_cast<TensorType>(type))
      llvm::append_range(sizes, tensor.getShape());
  return sizes;
}

LogicalResult verifyTypes(func::FuncOp func, StringRef role, TypeRange types) {
  for (auto [position, type] : llvm::enumerate(types))
    if (!isa<TensorType>(type) && !type.isF64() &&
        !type.isSignlessInteger(64) && !type.isSignlessInteger(1))
      return func.emitOpError("expected ")
             << role << " " << position
             << " to be a !fusion.tensor, an f64, an i64 or an i1, got "
             << type;
  return success();
}

} // namespace

DenseMap<Value, Value> getOverlapGroups(func::FuncOp func) {
  DenseMap<Attribute, Value> firsts;
  DenseMap<Value, Value> groups;
  for (auto [position, argument] : llvm::enumerate(func.getArguments()))
    if (Attribute group = func.getArgAttr(position, overlapsName))
      groups[argument] = firsts.try_emplace(group, argument).first->second;
  return groups;
}

LogicalResult verifyProgram(func::FuncOp func) {
  if (!func.getBody().hasOneBlock())
    return func.emitOpError("expected a body of one block");
  constexpr size_t maxOps = 1'000'000, maxPorts = 100'000;
  if (size_t count = func.front().getOperations().size(); count > maxOps)
    return func.emitOpError("expected at most ")
           << maxOps << " ops, got " << count;
  if (size_t count = func.getNumArguments() + func.getNumResults();
      count > maxPorts)
    return func.emitOpError("expected at most ")
           << maxPorts << " arguments and results, got " << count;
  if (failed(verifyTypes(func, "argument", func.getArgumentTypes())) ||
      failed(verifyTypes(func, "result", func.getResultTypes())))
    return failure();

  SmallVector<Size> given = getDims(func.getArgumentTypes());
  for (unsigned i : llvm::seq(func.getNumArguments())) {
    if (auto size = func.getArgAttrOfType<Size>(i, sizeName))
      given.push_back(size);
    if (auto strides = func.getArgAttrOfType<SizesAttr>(i, stridesName))
      llvm::append_range(given, strides.getValue());
  }
  BoundSymbols symbols;
  symbols.bind(given);
  for (Size size : given)
    if (failed(symbols.verify(size, func)))
      return failure();

  WalkResult result = func.getBody().walk([&](Operation *op) -> WalkResult {
    if (!isa_and_nonnull<FusionDialect>(op->getDialect()) &&
        !isa<func::ReturnOp>(op))
      return op->emitOpError("is not an op of the Fusion dialect");
    if (isa<ExternalOp>(op))
      symbols.bind(getDims(op->getResultTypes()));
    for (Type type : op->getResultTypes())
      if (failed(symbols.verify(type, op)))
        return failure();
    return symbols.verify(op->getAttrDictionary(), op);
  });
  if (result.wasInterrupted())
    return failure();
  return symbols.verify(func->getAttrDictionary(), func);
}

} // namespace fuser::fusion
