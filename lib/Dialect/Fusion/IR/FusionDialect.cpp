//===- FusionDialect.cpp - The dialect, and its attributes on others ------===//

#include "fuser/Dialect/Fusion/IR/FusionOps.h"
#include "fuser/Dialect/Fusion/IR/Signature.h"
#include "fuser/Dialect/Fusion/IR/Syntax.h"

using namespace mlir;

#include "fuser/Dialect/Fusion/IR/FusionDialect.cpp.inc"

namespace fuser::fusion {

void FusionDialect::initialize() {
  registerAttributes();
  registerTypes();
  addOperations<
#define GET_OP_LIST
#include "fuser/Dialect/Fusion/IR/FusionOps.cpp.inc"
      >();
}

namespace {

using ErrorEmitter = function_ref<InFlightDiagnostic()>;

template <typename T>
bool isArrayOf(Attribute attribute) {
  auto array = dyn_cast<ArrayAttr>(attribute);
  return array && llvm::all_of(array, llvm::IsaPred<T>);
}

bool isSymbolTable(Attribute attribute) {
  auto table = dyn_cast<DictionaryAttr>(attribute);
  return table && llvm::all_of(table, [](NamedAttribute entry) {
           return isa<SymbolAttr>(entry.getValue());
         });
}

bool isRequirementList(Attribute attribute) {
  return isArrayOf<ArrayAttr>(attribute) &&
         llvm::all_of(cast<ArrayAttr>(attribute).getAsRange<ArrayAttr>(),
                      [](ArrayAttr fields) {
                        return fields.size() == 3 &&
                               isa<RangeAttr>(fields[0]) &&
                               isa<StringAttr>(fields[1]) &&
                               isa<LocationAttr>(fields[2]);
                      });
}

bool isCount(Attribute attribute) {
  auto count = dyn_cast<IntegerAttr>(attribute);
  return count && count.getType().isSignlessInteger(64) && count.getInt() >= 0;
}

/// An attribute's name, and the form of its value.
struct Form {
  StringRef name;
  bool (*matches)(Attribute);
  StringRef description;
};

template <typename T>
bool is(Attribute attribute) {
  return isa<T>(attribute);
}

const Form order{orderName, is<DenseI64ArrayAttr>, "an array<i64>"};
const Form strides{stridesName, is<SizesAttr>, "a #fusion.sizes"};

LogicalResult verifyForm(ErrorEmitter emitError, NamedAttribute attribute,
                         ArrayRef<Form> forms) {
  const Form *form = llvm::find_if(
      forms, [&](const Form &f) { return f.name == attribute.getName(); });
  if (form == forms.end())
    return emitError() << "is not an attribute that Fuser knows here";
  if (!form->matches(attribute.getValue()))
    return emitError() << "expected " << form->description << ", got "
                       << attribute.getValue();
  return success();
}

/// Checks an order or strides against the type that they describe.
LogicalResult verifyLayout(ErrorEmitter emitError, NamedAttribute attribute,
                           Type type) {
  if (attribute.getName() != orderName && attribute.getName() != stridesName)
    return success();
  auto tensor = dyn_cast_or_null<TensorType>(type);
  if (!tensor)
    return emitError() << "expected to describe one tensor";
  if (auto axes = dyn_cast<DenseI64ArrayAttr>(attribute.getValue()))
    return verifyOrder(emitError, axes, tensor.getRank());
  ArrayRef<Size> sizes = cast<SizesAttr>(attribute.getValue()).getValue();
  if (sizes.size() != tensor.getShape().size())
    return emitError() << "expected " << tensor.getRank() << " strides, got "
                       << toString(sizes);
  return success();
}

LogicalResult verifyUpdate(ErrorEmitter emitError, func::FuncOp func,
                           unsigned result, int64_t argument) {
  if (argument >= func.getNumArguments())
    return emitError() << "expected one of " << func.getNumArguments()
                       << " arguments, got " << argument;
  Type expected = func.getArgumentTypes()[argument];
  Type actual = func.getResultTypes()[result];
  if (!isa<TensorType>(expected) || actual != expected)
    return emitError() << "expected a tensor of argument " << argument
                       << "'s type " << expected << ", got " << actual;
  for (unsigned earlier : llvm::seq(result))
    if (getUpdatedArgument(func, earlier) == argument)
      return emitError() << "result " << earlier << " updates argument "
                         << argument << " already";
  return success();
}

} // namespace

LogicalResult
FusionDialect::verifyOperationAttribute(Operation *op,
                                        NamedAttribute attribute) {
  static const Form forms[] = {
      order,
      {symbolsName, isSymbolTable, "a dictionary of #fusion.symbol"},
      {requiresName, isRequirementList,
       "an array of [range, message, location]"},
      {kernelName, isArrayOf<StringAttr>, "an array of symbol names"},
      {scheduleName, is<ScheduleAttr>, "a #fusion.schedule"},
      {guardsName, isArrayOf<RangeAttr>, "an array of #fusion.range"},
      {blocksName, is<Size>, "a #fusion.size"},
      {passesName, is<SizesAttr>, "a #fusion.sizes"},
      {sharedName, is<Size>, "a #fusion.size"},
      {clusterName, isCount, "a number of blocks"},
      {batchName, isCount, "a number of launches"},
      {placeName, is<PlaceAttr>, "a #fusion.place"},
  };
  auto emitError = [&] {
    return op->emitOpError() << attribute.getName().getValue() << ": ";
  };
  if (failed(verifyForm(emitError, attribute, forms)))
    return failure();
  return verifyLayout(emitError, attribute,
                      op->getNumResults() == 1 ? op->getResultTypes().front()
                                               : Type());
}

LogicalResult FusionDialect::verifyRegionArgAttribute(
    Operation *op, unsigned, unsigned argument, NamedAttribute attribute) {
  static const Form forms[] = {
      order,
      strides,
      {sizeName, is<Size>, "a #fusion.size"},
      {overlapsName, isCount, "the number of a group"},
      {donatedName, is<UnitAttr>, "no value"},
      {operandName, isCount, "the number of an operand"},
      {multiplierName, is<Size>, "a #fusion.size"},
      {shiftName, is<Size>, "a #fusion.size"},
      {statusName, is<UnitAttr>, "no value"},
      {checkName, isCount, "the number of a check"},
      {workspaceName, is<Size>, "a #fusion.size"},
      {passName, is<UnitAttr>, "no value"},
  };
  auto emitError = [&] {
    return op->emitOpError() << attribute.getName().getValue()
                             << " of argument " << argument << ": ";
  };
  if (failed(verifyForm(emitError, attribute, forms)))
    return failure();
  Type type = cast<FunctionOpInterface>(op).getArgumentTypes()[argument];
  if (attribute.getName() == sizeName && !type.isInteger(64) &&
      !type.isInteger(32))
    return emitError() << "expected an i64, got " << type;
  return verifyLayout(emitError, attribute, type);
}

LogicalResult FusionDialect::verifyRegionResultAttribute(
    Operation *op, unsigned, unsigned result, NamedAttribute attribute) {
  static const Form forms[] = {
      order, strides, {updatesName, isCount, "the number of an argument"}};
  auto emitError = [&] {
    return op->emitOpError()
           << attribute.getName().getValue() << " of result " << result << ": ";
  };
  if (failed(verifyForm(emitError, attribute, forms)))
    return failure();
  auto func = dyn_cast<func::FuncOp>(op);
  if (!func)
    return emitError() << "expected a func.func";
  if (attribute.getName() == updatesName)
    return verifyUpdate(emitError, func, result,
                        cast<IntegerAttr>(attribute.getValue()).getInt());
  return verifyLayout(emitError, attribute, func.getResultTypes()[result]);
}

} // namespace fuser::fusion
