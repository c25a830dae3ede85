//===- BatchTable.cpp - A kernel's parameters as a table ------------------===//

#include "BatchTable.h"

#include "fuser/Runtime/Variant.h"

#include "mlir/Dialect/LLVMIR/NVVMDialect.h"

#include <bit>

using namespace mlir;

static unsigned getBytes(Type parameter) {
  return parameter.isInteger(32) ? 4 : 8;
}

void fuser::readFromTable(LLVM::LLVMFuncOp kernel, size_t launches) {
  Block &body = kernel.front();
  SmallVector<uint64_t> positions;
  uint64_t end = 0;
  for (Type type : body.getArgumentTypes()) {
    uint64_t bytes = getBytes(type);
    positions.push_back(llvm::alignTo(end, bytes));
    end = positions.back() + bytes;
  }
  BatchTable table(launches, end);
  SmallVector<NVVM::BlockIdXOp> blockIds;
  kernel.walk([&](NVVM::BlockIdXOp op) { blockIds.push_back(op); });

  auto builder = ImplicitLocOpBuilder::atBlockBegin(kernel.getLoc(), &body);
  Type word = builder.getI32Type();
  Type pointer = builder.getType<LLVM::LLVMPointerType>();
  Value base = body.addArgument(pointer, kernel.getLoc());
  auto number = [&](size_t value) -> Value {
    return LLVM::ConstantOp::create(builder, word, static_cast<int64_t>(value));
  };
  auto load = [&](Type type, Value launch, size_t stride, size_t offset) {
    Value bytes = LLVM::AddOp::create(
        builder, LLVM::MulOp::create(builder, launch, number(stride)),
        number(offset));
    Value address =
        LLVM::GEPOp::create(builder, pointer, builder.getI8Type(), base, bytes);
    return LLVM::LoadOp::create(builder, type, address, getBytes(type));
  };

  // A binary search for the last launch that starts at or before this block.
  Value block = NVVM::BlockIdXOp::create(builder, word);
  Value launch = number(0);
  for (size_t step = std::bit_floor(table.capacity - 1); step != 0; step /= 2) {
    Value next = LLVM::UMinOp::create(
        builder, LLVM::AddOp::create(builder, launch, number(step)),
        number(table.capacity - 1));
    Value hasStarted = LLVM::ICmpOp::create(builder, LLVM::ICmpPredicate::ule,
                                            load(word, next, 4, 0), block);
    launch = LLVM::SelectOp::create(builder, hasStarted, next, launch);
  }
  Value own = LLVM::SubOp::create(builder, block, load(word, launch, 4, 0));
  for (NVVM::BlockIdXOp op : blockIds)
    op.replaceAllUsesWith(own);
  for (auto [parameter, position] : llvm::zip(body.getArguments(), positions))
    parameter.replaceAllUsesWith(load(parameter.getType(), launch, table.stride,
                                      table.offset(0) + position));

  body.eraseArguments(0, positions.size());
  kernel.setFunctionType(LLVM::LLVMFunctionType::get(
      builder.getType<LLVM::LLVMVoidType>(), pointer));
  kernel.removeArgAttrsAttr();
  kernel.setArgAttrs(0, builder.getDictionaryAttr(
                            {{LLVM::LLVMDialect::getByValAttrName(),
                              TypeAttr::get(LLVM::LLVMArrayType::get(
                                  builder.getI64Type(), table.bytes() / 8))},
                             {LLVM::LLVMDialect::getAlignAttrName(),
                              builder.getI64IntegerAttr(8)},
                             {NVVM::NVVMDialect::getGridConstantAttrName(),
                              builder.getUnitAttr()}}));
}
