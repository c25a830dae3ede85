//===- FusionOps.cpp - Generated op code, and its custom directives -------===//

#include "fuser/Dialect/Fusion/IR/FusionOps.h"

#include "Verification.h"
#include "fuser/Dialect/Fusion/IR/Syntax.h"

using namespace mlir;

namespace fuser::fusion {

static ParseResult parseTensorType(OpAsmParser &parser, Type &type) {
  TensorType tensor;
  if (parser.parseCustomTypeWithFallback(tensor))
    return failure();
  type = tensor;
  return success();
}

/// `<[n], f32>, <[m], f32>`
static ParseResult parseTensorTypes(OpAsmParser &parser,
                                    SmallVectorImpl<Type> &types) {
  return parser.parseCommaSeparatedList(
      [&] { return parseTensorType(parser, types.emplace_back()); });
}

static void printTensorTypes(OpAsmPrinter &printer, Operation *,
                             TypeRange types) {
  llvm::interleaveComma(types, printer, [&](Type type) {
    printer.printStrippedAttrOrType(cast<TensorType>(type));
  });
}

/// `, <[n], f32>`, or nothing.
static ParseResult parseOptionalTensorType(OpAsmParser &parser, Type &type) {
  return parser.parseOptionalComma() ? success()
                                     : parseTensorType(parser, type);
}

static void printOptionalTensorType(OpAsmPrinter &printer, Operation *op,
                                    Type type) {
  if (!type)
    return;
  printer << ", ";
  printTensorTypes(printer, op, type);
}

/// The element type of a tensor that has the shape of `input`.
static ParseResult parseElementType(OpAsmParser &parser, Type input,
                                    Type &result) {
  SMLoc loc = parser.getCurrentLocation();
  Type element;
  if (parser.parseType(element))
    return failure();
  result = parser.getChecked<TensorType>(
      loc, parser.getContext(), cast<TensorType>(input).getShape(), element);
  return success(result != nullptr);
}

static void printElementType(OpAsmPrinter &printer, Operation *, Type,
                             TensorType result) {
  printer << result.getElementType();
}

/// The shape of a tensor that has the element type of `input`.
static ParseResult parseShape(OpAsmParser &parser, Type input, Type &result) {
  SMLoc loc = parser.getCurrentLocation();
  Sizes shape;
  if (parseSizeList(parser, shape))
    return failure();
  result = parser.getChecked<TensorType>(
      loc, parser.getContext(), ArrayRef<Size>(shape),
      cast<TensorType>(input).getElementType());
  return success(result != nullptr);
}

static void printShape(OpAsmPrinter &printer, Operation *, Type,
                       TensorType result) {
  printSizeList(printer, result.getShape());
}

/// `step [1, 2]`, or nothing for all ones.
static ParseResult parseSteps(OpAsmParser &parser, SizesAttr starts,
                              DenseI64ArrayAttr &steps) {
  if (succeeded(parser.parseOptionalKeyword("step")))
    return parser.parseCustomAttributeWithFallback(steps);
  steps = parser.getBuilder().getDenseI64ArrayAttr(
      SmallVector<int64_t>(starts.getValue().size(), 1));
  return success();
}

static void printSteps(OpAsmPrinter &printer, Operation *, SizesAttr,
                       DenseI64ArrayAttr steps) {
  if (llvm::all_of(steps.asArrayRef(), [](int64_t step) { return step == 1; }))
    return;
  printer << " step ";
  printer.printStrippedAttrOrType(steps);
}

/// Nothing: the type of a scatter's updates follows from the other two.
static ParseResult parseUpdatesType(OpAsmParser &parser, Type input,
                                    Type indices, IntegerAttr dim,
                                    Type &updates) {
  updates = inferGatheredType(parser.getEncodedSourceLoc(parser.getNameLoc()),
                              cast<TensorType>(input),
                              cast<TensorType>(indices), dim.getInt());
  return success(updates != nullptr);
}

static void printUpdatesType(OpAsmPrinter &, Operation *, Type, Type,
                             IntegerAttr, Type) {}

} // namespace fuser::fusion

#include "fuser/Dialect/Fusion/IR/FusionInterfaces.cpp.inc"

#define GET_OP_CLASSES
#include "fuser/Dialect/Fusion/IR/FusionOps.cpp.inc"
