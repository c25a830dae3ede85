//===- Retarget.cpp - From a GPU's LLVM IR to the host's ------------------===//
//
// 1. Turn masked and atomic accesses into plain ones; one thread runs at a
//    time.
// 2. Put a check before each access, and before whatever would trap the host.
// 3. Replace NVVM intrinsics and inline PTX with calls to their twins.
// 4. Move shared arrays to memory that the emulator can poison.
// 5. Add an entry that unpacks the parameters.
//
// The code never leaves the process, so it names host functions and arrays by
// their addresses.
//
//===----------------------------------------------------------------------===//

#include "Retarget.h"

#include "Grid.h"
#include "Twins.h"
#include "fuser/Target/PTX/Backend.h"

#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InlineAsm.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/Module.h"
#include "llvm/IR/ReplaceConstant.h"
#include "llvm/Support/NVPTXAddrSpace.h"
#include "llvm/Target/TargetMachine.h"

using namespace llvm;

namespace fuser::emulator {
namespace {

/// The limits of static shared memory and of parameters on every GPU.
constexpr size_t maxSharedBytes = 48 << 10, maxParameterBytes = 32764;

bool isShared(const GlobalVariable &global) {
  return global.getAddressSpace() == NVPTXAS::ADDRESS_SPACE_SHARED;
}

bool isConstantTable(const llvm::Value *pointer) {
  SmallVector<const llvm::Value *> objects;
  getUnderlyingObjects(pointer, objects);
  return all_of(objects, [](const llvm::Value *object) {
    if (const auto *parameter = dyn_cast<Argument>(object))
      return parameter->hasByValAttr();
    const auto *global = dyn_cast<GlobalVariable>(object);
    return global && !isShared(*global);
  });
}

/// Builds calls into the emulator.
class HostBuilder : public IRBuilder<> {
public:
  using IRBuilder::IRBuilder;

  template <typename T>
  Constant *getAddress(T address) {
    return ConstantExpr::getIntToPtr(getInt64(std::bit_cast<uint64_t>(address)),
                                     getPtrTy());
  }

  template <typename T>
  llvm::Value *call(T function, ArrayRef<llvm::Value *> operands,
                    Type *result = nullptr) {
    auto *type = FunctionType::get(
        result ? result : getVoidTy(),
        map_to_vector(operands, std::mem_fn(&llvm::Value::getType)), false);
    return CreateCall(type, getAddress(function), operands);
  }

  /// Calls a function that returns a `Pair`, and narrows that to `result`: a
  /// struct of two fields, or the first alone.
  template <typename T>
  llvm::Value *callForPair(T function, ArrayRef<llvm::Value *> operands,
                           Type *result) {
    llvm::Value *pair =
        call(function, operands, StructType::get(getInt64Ty(), getInt64Ty()));
    auto field = [&](unsigned index, Type *type) {
      return CreateBitCast(CreateTrunc(CreateExtractValue(pair, index),
                                       getIntNTy(type->getScalarSizeInBits())),
                           type);
    };
    if (!result->isStructTy())
      return field(0, result);
    llvm::Value *fields = PoisonValue::get(result);
    for (unsigned i : {0, 1})
      fields = CreateInsertValue(fields,
                                 field(i, result->getStructElementType(i)), i);
    return fields;
  }

  void checkAccess(decltype(checkRead) *check, llvm::Value *pointer,
                   llvm::Value *bytes, MaybeAlign alignment) {
    if (!isConstantTable(pointer))
      call(check, {pointer, CreateZExt(bytes, getInt64Ty()),
                   getInt64(alignment.valueOrOne().value())});
  }

  /// Faults if any lane of `condition` is set.
  void checkNone(llvm::Value *condition, const char *what) {
    if (condition->getType()->isVectorTy())
      condition = CreateOrReduce(condition);
    call(faultIf, {CreateZExt(condition, getInt32Ty()), getAddress(what)});
  }
};

/// A GPU gives some value where the host traps, but LLVM promises neither.
void checkDivision(HostBuilder &builder, Instruction &division) {
  llvm::Value *dividend = division.getOperand(0);
  llvm::Value *divisor = division.getOperand(1);
  Type *type = division.getType();
  builder.checkNone(builder.CreateIsNull(divisor), "divides an integer by 0");
  if (!is_contained({Instruction::SDiv, Instruction::SRem},
                    division.getOpcode()))
    return;
  APInt lowest = APInt::getSignedMinValue(type->getScalarSizeInBits());
  builder.checkNone(
      builder.CreateAnd(
          builder.CreateICmpEQ(dividend, ConstantInt::get(type, lowest)),
          builder.CreateICmpEQ(divisor, Constant::getAllOnesValue(type))),
      "divides the lowest integer by -1");
}

bool isTrap(const Instruction &instruction) {
  const auto *intrinsic = dyn_cast<IntrinsicInst>(&instruction);
  return isa<UnreachableInst>(instruction) ||
         (intrinsic && is_contained({Intrinsic::trap, Intrinsic::debugtrap},
                                    intrinsic->getIntrinsicID()));
}

void insertChecks(Instruction &instruction) {
  HostBuilder builder(&instruction);
  if (llvm::Value *pointer = getLoadStorePointerOperand(&instruction)) {
    TypeSize bytes = instruction.getDataLayout().getTypeStoreSize(
        getLoadStoreType(&instruction));
    builder.checkAccess(isa<LoadInst>(instruction) ? checkRead : checkWrite,
                        pointer, builder.getInt64(bytes),
                        getLoadStoreAlignment(&instruction));
  } else if (auto *bulk = dyn_cast<MemIntrinsic>(&instruction)) {
    builder.checkAccess(checkWrite, bulk->getRawDest(), bulk->getLength(),
                        bulk->getDestAlign());
    if (auto *copy = dyn_cast<MemTransferInst>(bulk))
      builder.checkAccess(checkRead, copy->getRawSource(), copy->getLength(),
                          copy->getSourceAlign());
  } else if (instruction.isIntDivRem()) {
    checkDivision(builder, instruction);
  } else if (isTrap(instruction)) {
    builder.checkNone(builder.getTrue(), "traps or reaches unreachable code");
  }
}

/// The host would round a 16-bit fma twice, first to f32. By way of f64, only
/// bf16 operands of wildly different sizes can still show that.
llvm::Value *widenFma(HostBuilder &builder, CallInst &call) {
  Type *wide = call.getType()->getWithNewType(builder.getDoubleTy());
  auto operand = [&](unsigned index) {
    return builder.CreateFPExt(call.getArgOperand(index), wide);
  };
  return builder.CreateFPTrunc(
      builder.CreateFMA(operand(0), operand(1), operand(2)), call.getType());
}

llvm::Value *emitShuffle(HostBuilder &builder, CallInst &call, uint32_t site,
                         StringRef mode) {
  auto kind = StringSwitch<ShuffleMode>(mode)
                  .StartsWith("up", ShuffleMode::Up)
                  .StartsWith("down", ShuffleMode::Down)
                  .StartsWith("bfly", ShuffleMode::Butterfly)
                  .Default(ShuffleMode::Index);
  SmallVector<llvm::Value *> operands{
      builder.getInt32(site), builder.getInt32(static_cast<uint32_t>(kind))};
  for (llvm::Value *operand : call.args())
    operands.push_back(builder.CreateBitCast(operand, builder.getInt32Ty()));
  return builder.callForPair(shuffle, operands, call.getType());
}

Result<llvm::Value *> emitTwin(HostBuilder &builder, CallInst &call,
                               std::span<const Twin> twins, StringRef name) {
  auto twin = find_if(twins, [&](const Twin &known) {
    return call.isInlineAsm() ? name.contains(known.name)
                              : name == StringRef(known.name);
  });
  if (twin == twins.end())
    return makeError(ErrorKind::InvalidProgram, "the emulator does not know ",
                     call.isInlineAsm() ? "the inline PTX '"
                                        : "the intrinsic 'llvm.nvvm.",
                     name.str(), "'");
  SmallVector<llvm::Value *> operands(call.args());
  return call.getType()->isStructTy()
             ? builder.callForPair(twin->address, operands, call.getType())
             : builder.call(twin->address, operands, call.getType());
}

/// Host code that does what the call does on a GPU, or null if the call does.
Result<llvm::Value *> emitReplacement(CallInst &call, uint32_t site) {
  HostBuilder builder(&call);
  if (auto *assembly = dyn_cast<InlineAsm>(call.getCalledOperand()))
    return emitTwin(builder, call, assemblyTwins(), assembly->getAsmString());
  if (call.getIntrinsicID() == Intrinsic::fma &&
      call.getType()->getScalarSizeInBits() == 16)
    return widenFma(builder, call);

  StringRef name = call.getCalledOperand()->getName();
  if (!name.consume_front("llvm.nvvm."))
    return nullptr;
  if (name == "barrier.cta.sync.aligned.all")
    return builder.call(barrier, builder.getInt32(site));
  if (name == "barrier.cluster.wait.aligned")
    return builder.call(waitForCluster, builder.getInt32(site));
  if (name.consume_front("shfl.sync."))
    return emitShuffle(builder, call, site, name);
  return emitTwin(builder, call, intrinsicTwins(), name);
}

Status rewriteInstructions(Module &module) {
  SmallVector<Instruction *> original;
  for (Function &function : module)
    append_range(original, make_pointer_range(instructions(function)));
  for (auto [site, instruction] : enumerate(original)) {
    insertChecks(*instruction);
    auto *call = dyn_cast<CallInst>(instruction);
    if (!call)
      continue;
    Result<llvm::Value *> replacement = emitReplacement(*call, site);
    FUSER_CHECK(replacement);
    if (*replacement) {
      call->replaceAllUsesWith(*replacement);
      call->eraseFromParent();
    }
  }
  return {};
}

/// Dynamic shared memory differs among the blocks of a cluster.
void findPerBlock(GlobalVariable &global) {
  convertUsersOfConstantsToInstructions(&global);
  DenseMap<Function *, llvm::Value *> addresses;
  for (Use &use : make_early_inc_range(global.uses())) {
    Function *function = cast<Instruction>(use.getUser())->getFunction();
    llvm::Value *&address = addresses[function];
    if (!address)
      address = HostBuilder(&function->front().front())
                    .call(sharedMemory, {}, global.getType());
    use.set(address);
  }
  global.eraseFromParent();
}

Status moveSharedArrays(Module &module, KernelInterface &interface) {
  const DataLayout &layout = module.getDataLayout();
  size_t total = 0;
  for (GlobalVariable &global : make_early_inc_range(module.globals())) {
    if (!isShared(global))
      continue;
    if (global.isDeclaration()) {
      findPerBlock(global);
      continue;
    }
    size_t bytes = layout.getTypeAllocSize(global.getValueType());
    size_t alignment = layout
                           .getValueOrABITypeAlignment(global.getAlign(),
                                                       global.getValueType())
                           .value();
    total = alignTo(total, alignment) + bytes;
    if (total > maxSharedBytes)
      return makeError(ErrorKind::InvalidProgram, "expected at most ",
                       maxSharedBytes, " bytes of shared memory, got ", total);

    // Aligned as promised, and no better.
    std::byte *storage =
        interface.sharedStorage.emplace_back(bytes + 3 * alignment).data();
    std::byte *array = storage +
                       offsetToAlignedAddr(storage, Align(2 * alignment)) +
                       alignment;
    interface.sharedArrays.emplace_back(array, bytes);
    global.replaceAllUsesWith(ConstantExpr::getIntToPtr(
        ConstantInt::get(Type::getInt64Ty(module.getContext()),
                         reinterpret_cast<uintptr_t>(array)),
        global.getType()));
    global.eraseFromParent();
  }
  return {};
}

/// Returns the bytes of the parameters.
size_t addEntry(Function &kernel, const std::string &name) {
  HostBuilder builder(kernel.getContext());
  Function *entry = Function::Create(
      FunctionType::get(builder.getVoidTy(), builder.getPtrTy(), false),
      Function::ExternalLinkage, name, kernel.getParent());
  builder.SetInsertPoint(BasicBlock::Create(kernel.getContext(), "", entry));

  const DataLayout &layout = kernel.getDataLayout();
  SmallVector<llvm::Value *> operands;
  size_t offset = 0;
  for (Argument &parameter : kernel.args()) {
    Type *table = parameter.getParamByValType();
    Type *type = table ? table : parameter.getType();
    offset = alignTo(offset, layout.getABITypeAlign(type));
    llvm::Value *place =
        builder.CreatePtrAdd(entry->getArg(0), builder.getInt64(offset));
    // All threads read a table where it lies.
    parameter.removeAttr(Attribute::ByVal);
    operands.push_back(
        table ? place : builder.CreateAlignedLoad(type, place, Align(1)));
    offset += layout.getTypeAllocSize(type);
    if (type->isPointerTy() && parameter.getParamAlign())
      builder.checkAccess(checkRead, operands.back(), builder.getInt64(0),
                          parameter.getParamAlign());
  }
  builder.CreateCall(&kernel, operands);
  builder.CreateRetVoid();
  return offset;
}

/// `known_block_size` arrives as an attribute like `"nvvm.maxntid"="128,1,1"`.
uint32_t fixedThreads(const Function &kernel) {
  uint32_t threads = 0;
  for (StringRef name : {"nvvm.maxntid", "nvvm.reqntid"})
    kernel.getFnAttribute(name).getValueAsString().consumeInteger(10, threads);
  return threads;
}

} // namespace

Result<KernelInterface> retarget(Function &kernel, const TargetMachine &host,
                                 const std::string &entry) {
  Module &module = *kernel.getParent();
  KernelInterface interface;
  interface.threads = fixedThreads(kernel);
  runPasses(module, "function(scalarize-masked-mem-intrin,lower-atomic)");
  FUSER_CHECK(rewriteInstructions(module));
  FUSER_CHECK(moveSharedArrays(module, interface));

  kernel.setCallingConv(CallingConv::C);
  kernel.setLinkage(Function::InternalLinkage);
  interface.parameterBytes = addEntry(kernel, entry);
  if (interface.parameterBytes > maxParameterBytes)
    return makeError(ErrorKind::InvalidProgram, "expected at most ",
                     maxParameterBytes, " bytes of parameters, got ",
                     interface.parameterBytes);
  module.setTargetTriple(host.getTargetTriple());
  module.setDataLayout(host.createDataLayout());
  return interface;
}

} // namespace fuser::emulator
