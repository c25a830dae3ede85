//===- VerifyProgram.cpp - Checks of a whole function ---------------------===//

#include "fuser/Dialect/Fusion/IR/FusionOps.h"
#include "fuser/Dialect/Fusion/IR/Signature.h"

using namespace mlir;

namespace fuser::fusion {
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
