//===- KernelBuilder.cpp - A gpu.func in the making -----------------------===//

#include "KernelBuilder.h"

#include "fuser/Dialect/Fusion/IR/Signature.h"
#include "fuser/Dialect/Fusion/IR/SizeFacts.h"
#include "fuser/Schedule/Lanes.h"

#include "mlir/Dialect/LLVMIR/FunctionCallUtils.h"
#include "mlir/Dialect/LLVMIR/LLVMTypes.h"
#include "llvm/Support/NVPTXAddrSpace.h"

using namespace mlir;

namespace fuser::fusion {

constexpr StringLiteral sharedSymbol = "shared_memory";

KernelBuilder::KernelBuilder(gpu::GPUModuleOp module, int64_t indexBits,
                             int computeCapability)
    : ImplicitLocOpBuilder(module.getLoc(), module.getContext()),
      computeCapability(computeCapability),
      indexType(getIntegerType(indexBits)) {
  Size zero = Size::get(getContext(), 0);
  shared = workspace = {zero, zero};
  setInsertionPointToStart(module.getBody());
  func =
      gpu::GPUFuncOp::create(*this, module.getName(), getFunctionType({}, {}));
  func->setAttr(gpu::GPUDialect::getKernelFuncAttrName(), getUnitAttr());
  setInsertionPointToStart(&func.front());
}

/// This waits until the end, since a loop's body is emitted before the loop is
/// part of any module.
static void declareCallees(OpBuilder &builder, gpu::GPUFuncOp func) {
  func.walk([&](LLVM::CallOp call) {
    (void)LLVM::lookupOrCreateFn(
        builder, func->getParentOp(), *call.getCallee(),
        llvm::to_vector(call.getOperandTypes()), call.getResult().getType());
  });
}

gpu::GPUFuncOp KernelBuilder::finish() {
  gpu::ReturnOp::create(*this);
  declareCallees(*this, func);
  SmallVector<Type> types;
  SmallVector<DictionaryAttr> attributes;
  for (auto [meaning, parameter] : parameters) {
    types.push_back(parameter.getType());
    attributes.push_back(
        meaning.first.contains(workspaceName)
            ? getDictionaryAttr(getNamedAttr(workspaceName, workspace.size))
            : meaning.first);
  }
  func.setType(getFunctionType(types, {}));
  func.setAllArgAttrs(attributes);

  func->setAttr(blocksName, passes.front());
  if (passes.size() > 1)
    func->setAttr(passesName,
                  getAttr<SizesAttr>(ArrayRef(passes).drop_front()));
  if (!shared.size.is(0)) {
    func->setAttr(sharedName, shared.size);
    setInsertionPoint(func);
    LLVM::GlobalOp::create(*this, LLVM::LLVMArrayType::get(getI8Type(), 0),
                           /*isConstant=*/false, LLVM::Linkage::External,
                           sharedSymbol, Attribute(), maxAccessBytes,
                           llvm::NVPTXAS::ADDRESS_SPACE_SHARED);
  }
  return func;
}

Reg KernelBuilder::getIndex(int64_t number) {
  return getSize(Size::get(getContext(), number));
}

Reg KernelBuilder::getSize(Size size, Type type) {
  if (std::optional<int64_t> number = size.getConstant()) {
    APInt bits = APInt(64, *number).trunc(type.getIntOrFloatBitWidth());
    return Reg::constant(*this, getIntegerAttr(type, bits));
  }
  return getParameter(sizeName, size, type);
}

/// GPUs have no integer division, so the host supplies a reciprocal.
Reg KernelBuilder::divide(Reg dividend, Size divisor) {
  if (divisor.getConstant())
    return dividend.apply<arith::DivUIOp>(getSize(divisor));
  Reg multiplier = getParameter(multiplierName, divisor, indexType);
  Reg high =
      dividend.wrap(arith::MulUIExtendedOp::create(
                        *this, dividend, multiplier.spread(dividend.getWidth()))
                        .getHigh());
  return (high + dividend) >> getParameter(shiftName, divisor, indexType);
}

Reg KernelBuilder::getThread() {
  return Reg(*this, gpu::ThreadIdOp::create(*this, gpu::Dimension::x))
      .castTo<arith::IndexCastOp>(getI32Type());
}

Reg KernelBuilder::getBlock() {
  return Reg(*this, gpu::BlockIdOp::create(*this, gpu::Dimension::x))
      .castTo<arith::IndexCastOp>(indexType);
}

Type KernelBuilder::getPointerType() {
  return getType<LLVM::LLVMPointerType>(llvm::NVPTXAS::ADDRESS_SPACE_GLOBAL);
}

Reg KernelBuilder::getPointer(unsigned operand) {
  return getParameter(operandName, getI64IntegerAttr(operand),
                      getPointerType());
}

Reg KernelBuilder::getScalar(unsigned operand, Type type) {
  Attribute number = getI64IntegerAttr(operand);
  if (type.isInteger(1))
    return getParameter(operandName, number, getI64Type()).ne(0);
  return getParameter(operandName, number, type);
}

Reg KernelBuilder::getParameter(StringRef name, Attribute value, Type type) {
  Value &parameter =
      parameters[{getDictionaryAttr(getNamedAttr(name, value)), type}];
  if (!parameter)
    parameter =
        func.front().insertArgument(parameters.size() - 1, type, getLoc());
  return {*this, parameter};
}

Size KernelBuilder::Arena::reserve(Size bytes) {
  Size start = used;
  used = used + ceilDiv(bytes, maxAccessBytes) * maxAccessBytes;
  size = size == start ? used : max(size, used);
  return start;
}

Size KernelBuilder::reserveShared(int64_t bytes) {
  return reserveShared(Size::get(getContext(), bytes));
}

Reg KernelBuilder::advance(Value pointer, Reg bytes) {
  return {*this, LLVM::GEPOp::create(*this, pointer.getType(), getI8Type(),
                                     pointer, Value(bytes))};
}

Reg KernelBuilder::getShared(Size offset) {
  auto type =
      getType<LLVM::LLVMPointerType>(llvm::NVPTXAS::ADDRESS_SPACE_SHARED);
  Value start = LLVM::AddressOfOp::create(*this, type, sharedSymbol);
  return advance(start, getSize(offset, getI32Type()));
}

Reg KernelBuilder::getWorkspace(Size offset) {
  Value start = getParameter(workspaceName, getUnitAttr(), getPointerType());
  return advance(start, getSize(offset, getI64Type()));
}

void KernelBuilder::addPass(Size blocks, bool isOnly,
                            function_ref<void()> body) {
  releaseShared();
  when(isOnly ? Reg()
              : getParameter(passName, getUnitAttr(), getI32Type())
                    .eq(passes.size()),
       body);
  passes.push_back(blocks);
}

Reg KernelBuilder::callNvvm(const Twine &name, ArrayRef<Reg> operands,
                            Type result) {
  SmallVector<Value> values(operands);
  StringAttr callee = getStringAttr("llvm.nvvm." + name);
  if (result)
    return {*this, LLVM::CallIntrinsicOp::create(*this, result, callee, values)
                       .getResult(0)};
  LLVM::CallIntrinsicOp::create(*this, callee, values);
  return {};
}

void KernelBuilder::synchronize() { gpu::BarrierOp::create(*this); }

} // namespace fuser::fusion
