//===- Outliner.cpp - From segments to kernel functions -------------------===//
//
// 1. Move the segment's ops to a function that states the buffers' strides.
// 2. Rename its symbols in order of appearance, so that the same computation on
//    other sizes is the same function.
// 3. Keep it, unless one that differs only in locations exists.
//
//===----------------------------------------------------------------------===//

#include "Outliner.h"

#include "fuser/Dialect/Fusion/IR/Signature.h"
#include "fuser/Dialect/Fusion/IR/Strides.h"
#include "fuser/Schedule/Placement.h"

using namespace mlir;
using fuser::hostir::BufferType;

namespace fuser::fusion {

static NamedAttrList describeStrides(Value operand) {
  NamedAttrList attributes;
  if (auto type = dyn_cast<BufferType>(operand.getType()))
    attributes.set(stridesName,
                   SizesAttr::get(type.getContext(), type.getStrides()));
  return attributes;
}

static OwningOpRef<func::FuncOp> makeKernel(Location loc, Block &body,
                                            const KernelOperands &operands) {
  OpBuilder builder(loc.getContext());
  Operation *yield = body.getTerminator();
  auto kernel =
      func::FuncOp::create(loc, "segment",
                           builder.getFunctionType(body.getArgumentTypes(),
                                                   yield->getOperandTypes()));
  kernel.setPrivate();

  SmallVector<DictionaryAttr> arguments, results;
  for (Value input : operands.inputs)
    arguments.push_back(describeStrides(input).getDictionary(loc.getContext()));
  for (auto [output, updated] : llvm::zip(operands.outputs, operands.updated)) {
    NamedAttrList attributes = describeStrides(output);
    if (updated)
      attributes.set(updatesName, builder.getI64IntegerAttr(*updated));
    results.push_back(attributes.getDictionary(loc.getContext()));
  }
  kernel.setAllArgAttrs(arguments);
  kernel.setAllResultAttrs(results);

  Block *entry = kernel.addEntryBlock();
  entry->getOperations().splice(entry->end(), body.getOperations());
  for (auto [from, to] : llvm::zip(body.getArguments(), entry->getArguments()))
    from.replaceAllUsesWith(to);
  builder.setInsertionPointToEnd(entry);
  func::ReturnOp::create(builder, yield->getLoc(), yield->getOperands());
  yield->erase();
  for (Operation &op : *entry)
    op.removeDiscardableAttr(orderName);
  return kernel;
}

/// Returns the size that each new symbol stands for. `declared` is the
/// program's `fusion.symbols`, or null.
static Sizes renameSymbols(func::FuncOp kernel, DictionaryAttr declared) {
  MLIRContext *context = kernel.getContext();
  Sizes sizes;
  SmallVector<Attribute> names;
  NamedAttrList declarations;
  llvm::SmallDenseMap<StringAttr, Size> renamed;
  walkSymbols(kernel, [&](StringAttr symbol) {
    auto name = StringAttr::get(context, "s" + Twine(names.size()));
    names.push_back(name);
    sizes.push_back(Size::getSymbol(context, symbol));
    renamed[symbol] = Size::getSymbol(context, name);
    if (Attribute declaration = declared ? declared.get(symbol) : Attribute())
      declarations.append(name, declaration);
  });
  if (!renamed.empty())
    substituteSymbols(kernel,
                      [&](StringAttr symbol) { return renamed[symbol]; });
  kernel->setDiscardableAttr(kernelName, ArrayAttr::get(context, names));
  if (!declarations.empty())
    kernel->setDiscardableAttr(symbolsName,
                               declarations.getDictionary(context));
  return sizes;
}

void Outliner::launch(OpBuilder &builder, Location loc, Block &body,
                      const KernelOperands &operands) {
  SmallVector<Attribute> checks;
  for (Operation &op : body)
    if (op.hasTrait<ChecksIndices>())
      checks.push_back(builder.getStringAttr(describeCheck(&op)));

  OwningOpRef<func::FuncOp> kernel = makeKernel(loc, body, operands);
  Operation *program = builder.getBlock()->getParentOp();
  Sizes sizes = renameSymbols(
      *kernel, program->getAttrOfType<DictionaryAttr>(symbolsName));
  if (Attribute forced = program->getDiscardableAttr(scheduleName))
    (*kernel)->setDiscardableAttr(scheduleName, forced);
  hostir::LaunchOp::create(builder, loc, share(std::move(kernel)).getSymName(),
                           sizes, operands.inputs, operands.outputs,
                           checks.empty() ? ArrayAttr()
                                          : builder.getArrayAttr(checks));
}

void Outliner::launchCopy(OpBuilder &builder, Location loc, Value source,
                          Value target) {
  TensorType from = cast<BufferType>(source.getType()).getTensor();
  auto to = cast<BufferType>(target.getType());
  Block body;
  Value input = body.addArgument(from, loc);
  OpBuilder inner(loc.getContext());
  inner.setInsertionPointToEnd(&body);
  Operation *copy =
      from == to.getTensor()
          ? CopyOp::create(inner, loc, input).getOperation()
          : ReshapeOp::create(inner, loc, to.getTensor(), input).getOperation();
  copy->setDiscardableAttr(orderName, inner.getDenseI64ArrayAttr(getStrideOrder(
                                          to.getShape(), to.getStrides())));
  copy->setDiscardableAttr(placeName, getDefaultPlacement(copy));
  YieldOp::create(inner, loc, copy->getResults());
  launch(builder, loc, body, {{source}, {target}, {std::nullopt}});
}

/// All that tells kernel functions apart, beside their bodies.
static auto getHeader(func::FuncOp kernel) {
  return std::tuple(kernel.getFunctionType(), kernel.getArgAttrsAttr(),
                    kernel.getResAttrsAttr(), kernel->getRawDictionaryAttrs());
}

static llvm::hash_code hashKernel(func::FuncOp kernel) {
  llvm::hash_code hash = llvm::hash_value(getHeader(kernel));
  DenseMap<Value, unsigned> numbers;
  auto hashValue = [&](Value value) {
    if (auto argument = dyn_cast<BlockArgument>(value))
      return llvm::hash_value(~argument.getArgNumber());
    return llvm::hash_value(
        numbers.try_emplace(value, numbers.size()).first->second);
  };
  for (Operation &op : kernel.front())
    hash = llvm::hash_combine(hash, OperationEquivalence::computeHash(
                                        &op, hashValue, hashValue,
                                        OperationEquivalence::IgnoreLocations));
  return hash;
}

func::FuncOp Outliner::share(OwningOpRef<func::FuncOp> kernel) {
  SmallVectorImpl<func::FuncOp> &similar = kernels[hashKernel(*kernel)];
  for (func::FuncOp known : similar)
    if (getHeader(known) == getHeader(*kernel) &&
        OperationEquivalence::isRegionEquivalentTo(
            &known.getBody(), &kernel->getBody(),
            OperationEquivalence::IgnoreLocations))
      return known;
  kernel->setSymName(("segment" + Twine(numKernels++)).str());
  table.insert(*kernel);
  return similar.emplace_back(kernel.release());
}

void Outliner::eraseUnused() {
  DenseSet<Operation *> used;
  table.getOp()->walk(
      [&](hostir::LaunchOp launch) { used.insert(lookup(launch)); });
  for (auto &[hash, similar] : kernels)
    for (func::FuncOp kernel : similar)
      if (!used.contains(kernel))
        table.erase(kernel);
  kernels.clear();
}

} // namespace fuser::fusion
