//===- Recorder.cpp - The IR behind a graph -------------------------------===//

#include "Recorder.h"

#include "fuser/Dialect/Fusion/IR/Signature.h"
#include "fuser/Dialect/Fusion/IR/Syntax.h"
#include "fuser/Jit/Context.h"

#include "mlir/IR/Verifier.h"
#include "mlir/Interfaces/InferTypeOpInterface.h"
#include "llvm/Support/SaveAndRestore.h"

namespace fuser {

Recorder::Recorder(std::string_view name)
    : builder(&jitContext()),
      func(mlir::func::FuncOp::create(builder.getUnknownLoc(), name,
                                      builder.getFunctionType({}, {}))) {
  builder.setInsertionPointToEnd(func->addEntryBlock());
}

//===----------------------------------------------------------------------===//
// Errors
//===----------------------------------------------------------------------===//

Expr Recorder::run(llvm::StringRef name, llvm::ArrayRef<Expr> operands,
                   Work work) {
  for (const Expr &operand : operands) {
    const auto *node = std::get_if<Expr::Node>(&operand.state);
    if (!status || !node || node->recorder.get() == this)
      continue;
    status = node->recorder->status;
    if (status)
      status = makeError(ErrorKind::InvalidProgram, name.str(),
                         ": expected operands of one graph");
  }
  if (!status)
    return toExpr({});

  DiagnosticCapture capture(builder.getContext());
  llvm::SaveAndRestore scope(diagnostics, &capture);
  try {
    return work(*this);
  } catch (const Exception &exception) {
    status = makeError(exception.kind(), name.str(), ": ", exception.what());
    return toExpr({});
  }
}

std::shared_ptr<Recorder> Recorder::findGraph(llvm::StringRef name,
                                              llvm::ArrayRef<Expr> operands) {
  for (const Expr &operand : operands)
    if (const auto *node = std::get_if<Expr::Node>(&operand.state))
      return node->recorder;
  auto orphan = std::make_shared<Recorder>("");
  orphan->status = makeError(ErrorKind::InvalidProgram, name.str(),
                             ": expected an operand that belongs to a graph; "
                             "Graph::scalar makes one of a number or a size");
  return orphan;
}

Expr Recorder::record(llvm::StringRef name, llvm::ArrayRef<Expr> operands,
                      Work work) {
  return findGraph(name, operands)->run(name, operands, work);
}

void Recorder::rejectDiagnosed() const {
  std::string text = diagnostics->toError(ErrorKind::InvalidProgram).message;
  // MLIR's note only repeats the op.
  reject(text.substr(0, text.find('\n')));
}

//===----------------------------------------------------------------------===//
// Handles
//===----------------------------------------------------------------------===//

Extent Recorder::toExtent(fusion::Size size) {
  Extent extent;
  extent.size = size.getAsOpaquePointer();
  return extent;
}

fusion::Size Recorder::getSize(Extent extent) {
  return llvm::cast<fusion::Size>(
      mlir::Attribute::getFromOpaquePointer(extent.size));
}

fusion::Size Recorder::toSize(Extent extent) {
  if (getSize(extent).isOverflow())
    reject("a size overflows 64 bits, has too many terms or has a divisor "
           "below 1");
  return getSize(extent);
}

fusion::Sizes Recorder::toSizes(const Shape &shape) {
  return llvm::map_to_vector<4>(shape, toSize);
}

mlir::TypedAttr Recorder::getNumber(const Expr &x) {
  mlir::Builder attributes(&jitContext());
  if (const auto *flag = std::get_if<bool>(&x.state))
    return llvm::cast<mlir::TypedAttr>(attributes.getBoolAttr(*flag));
  if (const auto *integer = std::get_if<int64_t>(&x.state))
    return attributes.getI64IntegerAttr(*integer);
  if (const auto *real = std::get_if<double>(&x.state))
    return attributes.getF64FloatAttr(*real);
  return {};
}

mlir::Value Recorder::getValue(const Expr &x) {
  const auto *node = std::get_if<Expr::Node>(&x.state);
  return mlir::Value::getFromOpaquePointer(node ? node->value : nullptr);
}

Expr Recorder::toExpr(mlir::Value value, bool isScalar) {
  Expr x;
  x.state = Expr::Node{
      shared_from_this(), value.getAsOpaquePointer(),
      isScalar || (value && !llvm::isa<fusion::TensorType>(value.getType()))};
  return x;
}

mlir::Value Recorder::toValue(const Expr &x) {
  if (mlir::TypedAttr number = getNumber(x))
    return create("scalar", {}, {{"value", number}}, number.getType());
  if (const auto *size = std::get_if<Extent>(&x.state))
    return create("size", {}, {{"value", toSize(*size)}}, builder.getI64Type());
  mlir::Value value = getValue(x);
  if (!value)
    reject("expected a value, got an empty Expr");
  if (!x.isTensor() && llvm::isa<fusion::TensorType>(value.getType()))
    return create("item", value);
  return value;
}

mlir::Value Recorder::toTensor(const Expr &x) {
  return toTensor(x, x.shape(), x.dtype());
}

mlir::Value Recorder::toTensor(const Expr &x, const Shape &shape, DType dtype) {
  fusion::TensorType type = getType(shape, dtype);
  if (mlir::TypedAttr number = getNumber(x))
    return create("constant", {}, {{"value", number}}, type);
  mlir::Value value = getValue(x) ? getValue(x) : toValue(x);
  auto source = llvm::dyn_cast<fusion::TensorType>(value.getType());
  if (!source)
    return create("splat", value, {}, type);

  if (source.getElementType() != type.getElementType())
    value = create("cast", value, {}, source.with(type.getElementType()));
  if (value.getType() == type)
    return value;
  if (source.getRank() > type.getRank())
    reject("cannot broadcast ", toString(x.shape()), " to ", toString(shape));
  auto dims = llvm::to_vector(
      llvm::seq(type.getRank() - source.getRank(), type.getRank()));
  return create("broadcast", value,
                {{"dims", builder.getDenseI64ArrayAttr(dims)}}, type);
}

//===----------------------------------------------------------------------===//
// IR
//===----------------------------------------------------------------------===//

fusion::Size Recorder::declare(std::string_view symbol,
                               const SymbolRange &range) {
  if (!fusion::isValidSymbolName(symbol))
    reject("expected an identifier that is not reserved, got \"", symbol, "\"");
  mlir::MLIRContext *context = builder.getContext();
  auto facts = fusion::SymbolAttr::getChecked(
      [&] { return mlir::emitError(builder.getUnknownLoc()); }, context,
      range.min, range.max, range.divisor);
  if (!facts)
    rejectDiagnosed();
  if (mlir::Attribute old = declared.set(symbol, facts); old && old != facts)
    reject(symbol, " is declared already, with another range");
  if (range != SymbolRange()) {
    restricted.set(symbol, facts);
    func.get()->setAttr(fusion::symbolsName, restricted.getDictionary(context));
  }
  return fusion::Size::getSymbol(context, symbol);
}

fusion::TensorType Recorder::getType(const Shape &shape, DType dtype) {
  mlir::MLIRContext *context = builder.getContext();
  fusion::Sizes sizes = toSizes(shape);
  mlir::Type element = fusion::toElementType(context, dtype);
  if (mlir::failed(fusion::TensorType::verify(
          [&] { return mlir::emitError(builder.getUnknownLoc()); }, sizes,
          element)))
    rejectDiagnosed();
  return fusion::TensorType::get(sizes, element);
}

mlir::Type Recorder::getScalarType(DType dtype) {
  mlir::Type type = fusion::toElementType(builder.getContext(), dtype);
  if (type != fusion::getScalarType(type))
    reject("expected a scalar of f64, i64 or i1, got ", dtype);
  return type;
}

mlir::NamedAttribute Recorder::getDim(int64_t dim, int64_t rank) {
  return {"dim", builder.getI64IntegerAttr(normalizeDim(dim, rank))};
}

mlir::NamedAttribute Recorder::getFlag(llvm::StringRef name) {
  return {name, builder.getUnitAttr()};
}

mlir::OperationState
Recorder::describeOp(llvm::StringRef name, mlir::ValueRange operands,
                     llvm::ArrayRef<mlir::NamedAttribute> attributes,
                     mlir::TypeRange types,
                     const std::optional<Caller> &caller) {
  mlir::Location loc = builder.getUnknownLoc();
  if (location)
    loc = location;
  else if (caller)
    loc = mlir::FileLineColLoc::get(builder.getContext(), caller->file_name(),
                                    caller->line(), caller->column());
  return {loc, ("fusion." + name).str(), operands, types, attributes};
}

mlir::Operation *
Recorder::createOp(llvm::StringRef name, mlir::ValueRange operands,
                   llvm::ArrayRef<mlir::NamedAttribute> attributes,
                   mlir::TypeRange types, std::optional<Caller> caller) {
  mlir::Operation *op =
      builder.create(describeOp(name, operands, attributes, types, caller));
  if (mlir::failed(mlir::verify(op))) {
    op->erase();
    rejectDiagnosed();
  }
  return op;
}

/// MLIR's own builders abort where inference fails, so this asks an op that has
/// no results yet.
mlir::Type Recorder::inferType(const mlir::OperationState &state) {
  mlir::OwningOpRef<mlir::Operation *> probe = mlir::Operation::create(state);
  llvm::SmallVector<mlir::Type, 1> types;
  if (mlir::failed(
          llvm::cast<mlir::InferTypeOpInterface>(*probe).inferReturnTypes(
              builder.getContext(), state.location, state.operands,
              probe->getRawDictionaryAttrs(), probe->getPropertiesStorage(), {},
              types)))
    rejectDiagnosed();
  return types.front();
}

mlir::Value Recorder::create(llvm::StringRef name, mlir::ValueRange operands,
                             llvm::ArrayRef<mlir::NamedAttribute> attributes,
                             mlir::Type type, std::optional<Caller> caller) {
  if (!type)
    type = inferType(describeOp(name, operands, attributes, {}, caller));
  return createOp(name, operands, attributes, type, caller)->getResult(0);
}

int64_t normalizeDim(int64_t dim, int64_t rank) {
  if (dim < -rank || dim >= rank)
    Recorder::reject("expected a dimension of a tensor of rank ", rank,
                     ", got ", dim);
  return dim < 0 ? dim + rank : dim;
}

Dims normalizeDims(Dims dims, int64_t rank) {
  for (int64_t &dim : dims)
    dim = normalizeDim(dim, rank);
  return dims;
}

std::string toString(const Shape &shape) {
  return fusion::toString(Recorder::toSizes(shape));
}

} // namespace fuser
