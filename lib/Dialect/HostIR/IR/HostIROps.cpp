//===- HostIROps.cpp - Verifiers of HostIR ops ----------------------------===//

#include "fuser/Dialect/HostIR/IR/HostIROps.h"

#include "fuser/Dialect/Fusion/IR/Signature.h"
#include "fuser/Dialect/Fusion/IR/Strides.h"
#include "fuser/Dialect/Fusion/IR/Syntax.h"

using namespace mlir;
using fuser::fusion::Size;

namespace fuser::hostir {
// The generated parsers and printers call those of sizes.
using namespace fusion;
} // namespace fuser::hostir

namespace fuser::hostir {

/// All ops on a ticket spell the type of its buffer.
static ParseResult parseTicketFor(OpAsmParser &parser, Type &ticket) {
  BufferType buffer;
  if (parser.parseCustomTypeWithFallback(buffer))
    return failure();
  ticket = TicketType::get(parser.getContext(), buffer);
  return success();
}

static void printTicketFor(OpAsmPrinter &printer, Operation *,
                           TicketType ticket) {
  printer.printStrippedAttrOrType(ticket.getBuffer());
}

} // namespace fuser::hostir

#define GET_OP_CLASSES
#include "fuser/Dialect/HostIR/IR/HostIROps.cpp.inc"

namespace fuser::hostir {
namespace {

/// Checks that `FusionOp` would take the tensors in `inputs` to a `result`.
template <typename FusionOp>
LogicalResult verifyTypesAs(Operation *op, TypeRange inputs, Type result) {
  Block tensors;
  for (Type input : inputs)
    tensors.addArgument(cast<BufferType>(input).getTensor(), op->getLoc());
  SmallVector<Type, 1> expected;
  if (failed(FusionOp::inferReturnTypes(op->getContext(), op->getLoc(),
                                        tensors.getArguments(), {}, nullptr, {},
                                        expected)))
    return failure();
  if (result != expected.front())
    return op->emitOpError("expected to produce ")
           << expected.front() << ", got " << result;
  return success();
}

/// Compares the operands of a launch with the signature of its segment.
class LaunchVerifier {
public:
  LaunchVerifier(LaunchOp launch, func::FuncOp segment)
      : launch(launch), segment(segment) {}

  LogicalResult verify() {
    auto names = segment->getAttrOfType<ArrayAttr>(fusion::kernelName);
    size_t checks = llvm::count_if(segment.getOps(), [](Operation &op) {
      return op.hasTrait<fusion::ChecksIndices>();
    });
    if (failed(
            verifyCount("sizes", names.size(), launch.getSymbols().size())) ||
        failed(verifyCount("inputs", segment.getNumArguments(),
                           launch.getInputs().size())) ||
        failed(verifyCount("outputs", segment.getNumResults(),
                           launch.getOutputs().size())) ||
        failed(
            verifyCount("checks", checks,
                        launch.getChecks() ? launch.getChecks()->size() : 0)))
      return failure();
    for (auto [name, size] : llvm::zip(names, launch.getSymbols()))
      symbols[name] = size;

    for (auto [i, type] : llvm::enumerate(segment.getArgumentTypes()))
      if (failed(verifyOperand("input", i, launch.getInputs()[i].getType(),
                               type, segment.getArgAttrDict(i))))
        return failure();
    for (auto [i, type] : llvm::enumerate(segment.getResultTypes()))
      if (failed(verifyOperand("output", i, launch.getOutputs()[i].getType(),
                               type, segment.getResultAttrDict(i))) ||
          failed(verifyUpdate(i)))
        return failure();
    return success();
  }

private:
  LogicalResult verifyCount(StringRef what, size_t expected, size_t actual) {
    if (expected == actual)
      return success();
    return launch.emitOpError("expected ")
           << expected << " " << what << " for " << launch.getSegmentAttr()
           << ", got " << actual;
  }

  fusion::Sizes substitute(ArrayRef<Size> sizes) {
    return llvm::map_to_vector<4>(sizes, [&](Size size) {
      return size.substitute(
          [&](StringAttr name) { return symbols.lookup(name); });
    });
  }

  /// The strides of axes of size 1 mean nothing.
  static bool placesAlike(BufferType lhs, BufferType rhs) {
    return lhs && rhs && lhs.getTensor() == rhs.getTensor() &&
           fusion::placeAlike(lhs.getShape(), lhs.getStrides(),
                              rhs.getStrides());
  }

  LogicalResult verifyOperand(StringRef role, size_t position, Type actual,
                              Type expected, DictionaryAttr attributes) {
    if (auto tensor = dyn_cast<fusion::TensorType>(expected)) {
      fusion::Sizes strides = fusion::getStridesOrDense(tensor, attributes);
      expected = BufferType::get(tensor.with(substitute(tensor.getShape())),
                                 substitute(strides));
    }
    if (actual == expected || placesAlike(dyn_cast<BufferType>(actual),
                                          dyn_cast<BufferType>(expected)))
      return success();
    return launch.emitOpError("expected ")
           << role << " " << position << " to be " << expected << ", got "
           << actual;
  }

  LogicalResult verifyUpdate(unsigned output) {
    std::optional<unsigned> input = fusion::getUpdatedArgument(segment, output);
    if (!input || (*input < launch.getInputs().size() &&
                   launch.getInputs()[*input] == launch.getOutputs()[output]))
      return success();
    return launch.emitOpError("expected output ")
           << output << " to be input " << *input << ", which it updates";
  }

  LaunchOp launch;
  func::FuncOp segment;
  llvm::SmallDenseMap<Attribute, Size> symbols;
};

} // namespace

LogicalResult ViewOp::verify() {
  Type source = getSource().getType().getElementType();
  if (getType().getElementType() != source)
    return emitOpError("expected the source's element type ")
           << source << ", got " << getType().getElementType();
  return success();
}

LogicalResult LaunchOp::verifySymbolUses(SymbolTableCollection &symbols) {
  Operation *segment = symbols.lookupNearestSymbolFrom(*this, getSegmentAttr());
  auto function = dyn_cast_or_null<func::FuncOp>(segment);
  if (!segment ||
      (function && (!fusion::isKernel(function) || function.isExternal())))
    return emitOpError("expected ")
           << getSegmentAttr() << " to be a function with fusion.kernel";
  return function ? LaunchVerifier(*this, function).verify() : success();
}

LogicalResult MatmulOp::verify() {
  BufferType output = getOutput().getType();
  if (!isa<FloatType>(output.getElementType()))
    return emitOpError("expected floats, got ") << output.getElementType();
  ValueRange inputs = getOperands().drop_back();
  if (llvm::is_contained(inputs, getOutput()))
    return emitOpError("expected an output that is not an input");
  return verifyTypesAs<fusion::MatmulOp>(*this, inputs.getTypes(),
                                         output.getTensor());
}

LogicalResult ItemOp::verify() {
  return verifyTypesAs<fusion::ItemOp>(*this, (*this)->getOperandTypes(),
                                       getType());
}

LogicalResult EvictOp::verify() {
  if (getRecipe() && !getIfNeeded())
    return emitOpError("expected if_needed, since a recipe is only an option");
  return success();
}

LogicalResult RecipeOp::verify() {
  if (!llvm::hasSingleElement(*getBody()) ||
      !isa<LaunchOp, MatmulOp>(getStep()))
    return emitOpError("expected one launch or matrix product");
  if (auto launch = dyn_cast<LaunchOp>(getStep());
      getSpare() && (!launch || launch.getOutputs().size() != 1))
    return emitOpError("expected a spare step to be a launch with one output");
  return success();
}

} // namespace fuser::hostir
