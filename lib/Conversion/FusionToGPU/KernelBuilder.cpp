//===- KernelBuilder.cpp - A gpu.func in the making -----------------------===//

#include "KernelBuilder.h"

#include "fuser/Dialect/Fusion/IR/Signature.h"

#include "mlir/Dialect/LLVMIR/FunctionCallUtils.h"
#include "mlir/Dialect/LLVMIR/LLVMTypes.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "llvm/Support/NVPTXAddrSpace.h"

using namespace mlir;

namespace fuser::fusion {

static MemRefType getSharedType(Builder &builder, int64_t words) {
  return MemRefType::get(
      words, builder.getI32Type(), AffineMap(),
      builder.getAttr<gpu::AddressSpaceAttr>(gpu::AddressSpace::Workgroup));
}

KernelBuilder::KernelBuilder(gpu::GPUModuleOp module, int64_t indexBits)
    : ImplicitLocOpBuilder(module.getLoc(), module.getContext()),
      indexType(getIntegerType(indexBits)) {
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
    attributes.push_back(meaning);
  }
  func.setType(getFunctionType(types, {}));
  func.setAllArgAttrs(attributes);
  if (shared) {
    shared.setType(getSharedType(*this, sharedSize));
    func->setAttr(gpu::GPUFuncOp::getNumWorkgroupAttributionsAttrName(),
                  getI64IntegerAttr(1));
  }
  return func;
}

Reg KernelBuilder::getIndex(int64_t number) {
  APInt bits = APInt(64, number).trunc(indexType.getIntOrFloatBitWidth());
  return Reg::constant(*this, getIntegerAttr(indexType, bits));
}

Reg KernelBuilder::getSize(Size size) {
  if (std::optional<int64_t> number = size.getConstant())
    return getIndex(*number);
  return getParameter(sizeName, size, indexType);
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
  Value &parameter = parameters[getDictionaryAttr(getNamedAttr(name, value))];
  if (!parameter)
    parameter =
        func.front().insertArgument(parameters.size() - 1, type, getLoc());
  return {*this, parameter};
}

int64_t KernelBuilder::reserveShared(int64_t words) {
  if (!shared)
    shared = func.front().addArgument(getSharedType(*this, sharedCapacity),
                                      getLoc());
  if (sharedUsed + words > sharedCapacity) {
    synchronize();
    sharedUsed = 0;
  }
  sharedSize = std::max(sharedSize, sharedUsed + words);
  return std::exchange(sharedUsed, sharedUsed + words);
}

void KernelBuilder::storeShared(Reg word, Reg position) {
  Value index = position.castTo<arith::IndexCastOp>(Builder::getIndexType());
  memref::StoreOp::create(*this, word, shared, index);
}

Reg KernelBuilder::loadShared(Reg position) {
  Value index = position.castTo<arith::IndexCastOp>(Builder::getIndexType());
  return {*this, memref::LoadOp::create(*this, shared, index)};
}

void KernelBuilder::synchronize() { gpu::BarrierOp::create(*this); }

} // namespace fuser::fusion
