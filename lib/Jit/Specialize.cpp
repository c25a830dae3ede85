//===- Specialize.cpp - Writing a layout class into a signature -----------===//

#include "Specialize.h"

#include "fuser/Dialect/Fusion/IR/Signature.h"

#include "mlir/IR/Builders.h"
#include "llvm/ADT/StringSet.h"

using namespace mlir;

namespace fuser {
namespace {

using namespace fusion;
using Stride = ArgumentClass::Stride;

class Specializer {
public:
  explicit Specializer(func::FuncOp function)
      : function(function), builder(function.getContext()),
        symbols(function->getAttrOfType<DictionaryAttr>(symbolsName)) {
    for (unsigned i : llvm::seq(function.getNumArguments()))
      arguments.emplace_back(function.getArgAttrDict(i));
    for (unsigned i : llvm::seq(function.getNumResults()))
      results.emplace_back(function.getResultAttrDict(i));
    walkSymbols(function, [&](StringAttr name) { taken.insert(name); });
  }

  /// The result's promises about its layout become demands on the output.
  void addOutput(unsigned result) {
    NamedAttrList tie;
    tie.set(updatesName,
            builder.getI64IntegerAttr(function.front().getNumArguments()));
    arguments.push_back(std::exchange(results[result], tie));
    function.front().addArgument(function.getResultTypes()[result],
                                 function.getLoc());
  }

  void describe(unsigned position, const ArgumentClass &argument) {
    NamedAttrList &attributes = arguments[position];
    attributes.erase(donatedName);
    attributes.erase(overlapsName);
    if (argument.isDonated)
      attributes.set(donatedName, builder.getUnitAttr());
    if (argument.overlapGroup)
      attributes.set(overlapsName,
                     builder.getI64IntegerAttr(*argument.overlapGroup));
    if (argument.isRowMajor || attributes.get(orderName) ||
        attributes.get(stridesName))
      return;

    ArrayRef<Size> shape = getShape(function.getArgument(position));
    SmallVector<int64_t> order(ArrayRef(argument.order.data(), shape.size()));
    attributes.set(orderName, builder.getDenseI64ArrayAttr(order));
    Sizes strides = makeStrides(shape, order, argument);
    if (strides != getDenseStrides(shape, order))
      attributes.set(stridesName, builder.getAttr<SizesAttr>(strides));
  }

  /// Sets all at once, since each change copies the whole signature.
  void commit() {
    auto toDictionaries = [&](ArrayRef<NamedAttrList> lists) {
      return llvm::map_to_vector(lists, [&](const NamedAttrList &list) {
        return list.getDictionary(builder.getContext());
      });
    };
    function.setType(builder.getFunctionType(
        function.front().getArgumentTypes(), function.getResultTypes()));
    function.setAllArgAttrs(toDictionaries(arguments));
    function.setAllResultAttrs(toDictionaries(results));
    if (!symbols.empty())
      function->setAttr(symbolsName,
                        symbols.getDictionary(builder.getContext()));
  }

private:
  Sizes makeStrides(ArrayRef<Size> shape, ArrayRef<int64_t> order,
                    const ArgumentClass &argument) {
    Sizes strides(shape.size(), Size::get(builder.getContext(), 0));
    Size packed = Size::get(builder.getContext(), 1);
    for (int64_t axis : llvm::reverse(order)) {
      if (argument.strides[axis] == Stride::Zero)
        continue;
      strides[axis] =
          argument.strides[axis] == Stride::Free ? makeStrideSymbol() : packed;
      packed = strides[axis] * shape[axis];
    }
    return strides;
  }

  Size makeStrideSymbol() {
    std::string name;
    do
      name = "stride" + std::to_string(nextStride++);
    while (taken.contains(name));
    symbols.set(name, builder.getAttr<SymbolAttr>(INT64_MIN, INT64_MAX, 1));
    return Size::getSymbol(builder.getContext(), name);
  }

  func::FuncOp function;
  Builder builder;
  NamedAttrList symbols;
  SmallVector<NamedAttrList> arguments, results;
  llvm::StringSet<> taken;
  size_t nextStride = 0;
};

} // namespace

void specialize(func::FuncOp function, ArrayRef<unsigned> givenOutputs,
                ArrayRef<ArgumentClass> layouts) {
  Specializer specializer(function);
  for (unsigned result : givenOutputs)
    specializer.addOutput(result);
  for (unsigned position : llvm::seq(function.front().getNumArguments()))
    specializer.describe(position, layouts[position]);
  specializer.commit();
}

} // namespace fuser
