//===- Backend.h - Running LLVM inside a user's process ---------*- C++ -*-===//

#ifndef FUSER_TARGET_PTX_BACKEND_H
#define FUSER_TARGET_PTX_BACKEND_H

#include "fuser/Runtime/Result.h"

#include "llvm/ADT/STLFunctionalExtras.h"
#include "llvm/ADT/StringRef.h"

#include <memory>

namespace llvm {
class LLVMContext;
class Module;
class TargetMachine;
} // namespace llvm

namespace fuser {

/// Runs a fixed pipeline, given in the syntax of `opt -passes`.
void runPasses(llvm::Module &module, llvm::StringRef pipeline,
               llvm::TargetMachine *machine = nullptr);

/// Runs `work` on the modules of `context`, and returns the errors with which
/// LLVM would end the process, such as an instruction that it cannot select.
/// After a fatal one, the context and whatever `work` held are leaked.
Status runBackend(std::unique_ptr<llvm::LLVMContext> context,
                  llvm::function_ref<void()> work);

} // namespace fuser

#endif // FUSER_TARGET_PTX_BACKEND_H
