//===- Libdevice.cpp - NVIDIA's math library ------------------------------===//

#include "Libdevice.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/Bitcode/BitcodeReader.h"
#include "llvm/IR/Constants.h"
#include "llvm/IR/Instructions.h"
#include "llvm/IR/Module.h"
#include "llvm/Linker/Linker.h"

using namespace llvm;

namespace fuser {
namespace {

// Embedded, so that running needs no CUDA toolkit.
alignas(4) constexpr unsigned char bitcode[] = {
#embed FUSER_LIBDEVICE
};

bool isMissing(const Function &function) {
  return function.isDeclaration() && !function.isIntrinsic() &&
         !function.use_empty();
}

/// libdevice asks for its settings by calling `__nvvm_reflect`.
void answerQueries(Function &reflect, int computeCapability) {
  for (User *user : make_early_inc_range(reflect.users())) {
    auto *call = cast<CallInst>(user);
    StringRef query;
    getConstantStringInfo(call->getArgOperand(0), query);
    int answer = StringSwitch<int>(query)
                     .Case("__CUDA_ARCH", computeCapability * 10)
                     .Case("__CUDA_PREC_SQRT", 1)
                     .Default(0);
    call->replaceAllUsesWith(ConstantInt::get(call->getType(), answer));
    call->eraseFromParent();
  }
}

} // namespace

Status linkLibdevice(Module &module, int computeCapability) {
  if (none_of(module, isMissing))
    return {};

  // Reading every function's body would take a hundred times as long.
  std::unique_ptr<Module> library = cantFail(getLazyBitcodeModule(
      MemoryBufferRef(toStringRef(ArrayRef(bitcode)), "libdevice"),
      module.getContext()));
  for (const Function &needed : make_filter_range(module, isMissing)) {
    const Function *found = library->getFunction(needed.getName());
    if (!found || found->isDeclaration() || found->hasLocalLinkage() ||
        found->getFunctionType() != needed.getFunctionType())
      return makeError(
          ErrorKind::InvalidProgram, "the kernel calls '",
          needed.getName().str(),
          "', but libdevice has no function of that name and type");
  }

  library->setTargetTriple(module.getTargetTriple());
  library->setDataLayout(module.getDataLayout());
  if (Linker::linkModules(module, std::move(library), Linker::LinkOnlyNeeded))
    return makeError(ErrorKind::Internal, "cannot link libdevice");
  if (Function *reflect = module.getFunction("__nvvm_reflect"))
    answerQueries(*reflect, computeCapability);
  return {};
}

} // namespace fuser
