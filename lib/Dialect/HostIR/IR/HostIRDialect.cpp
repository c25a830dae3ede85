//===- HostIRDialect.cpp - The dialect and its buffer type ----------------===//

#include "fuser/Dialect/Fusion/IR/Syntax.h"
#include "fuser/Dialect/HostIR/IR/HostIROps.h"

#include "mlir/IR/DialectImplementation.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

#include "fuser/Dialect/HostIR/IR/HostIRDialect.cpp.inc"
#define GET_TYPEDEF_CLASSES
#include "fuser/Dialect/HostIR/IR/HostIRTypes.cpp.inc"

namespace fuser::hostir {

void HostIRDialect::initialize() {
  addTypes<BufferType, RecipeType, TicketType>();
  addOperations<
#define GET_OP_LIST
#include "fuser/Dialect/HostIR/IR/HostIROps.cpp.inc"
      >();
}

LogicalResult BufferType::verify(function_ref<InFlightDiagnostic()> emitError,
                                 fusion::TensorType tensor,
                                 ArrayRef<fusion::Size> strides) {
  if (strides.size() != tensor.getShape().size())
    return emitError() << "expected " << tensor.getRank() << " strides, got "
                       << fusion::toString(strides);
  return success();
}

Type BufferType::parse(AsmParser &parser) {
  SMLoc loc = parser.getCurrentLocation();
  fusion::Sizes shape, strides;
  Type element;
  if (parser.parseLess() || fusion::parseSizeList(parser, shape) ||
      parser.parseComma() || parser.parseType(element))
    return {};
  if (parser.parseOptionalComma())
    strides = fusion::getDenseStrides(shape);
  else if (parser.parseKeyword("strides") ||
           fusion::parseSizeList(parser, strides))
    return {};
  if (parser.parseGreater())
    return {};
  auto tensor = parser.getChecked<fusion::TensorType>(loc, parser.getContext(),
                                                      ArrayRef(shape), element);
  if (!tensor)
    return {};
  return parser.getChecked<BufferType>(loc, parser.getContext(), tensor,
                                       ArrayRef(strides));
}

void BufferType::print(AsmPrinter &printer) const {
  printer << '<' << fusion::toString(getShape()) << ", " << getElementType();
  if (!llvm::equal(getStrides(), fusion::getDenseStrides(getShape())))
    printer << ", strides " << fusion::toString(getStrides());
  printer << '>';
}

} // namespace fuser::hostir
