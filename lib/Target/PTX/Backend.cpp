//===- Backend.cpp - Running LLVM inside a user's process -----------------===//

#include "fuser/Target/PTX/Backend.h"

#include "llvm/IR/DiagnosticInfo.h"
#include "llvm/IR/DiagnosticPrinter.h"
#include "llvm/IR/Module.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Support/BuryPointer.h"
#include "llvm/Support/PrettyStackTrace.h"

#include <csetjmp>
#include <mutex>

using namespace llvm;

namespace fuser {
namespace {

/// The state of `runBackend` on this thread.
struct Recovery {
  std::jmp_buf target;
  bool active = false;
  std::string firstError;
};
thread_local Recovery recovery;

void onDiagnostic(const DiagnosticInfo *diagnostic, void *) {
  if (diagnostic->getSeverity() != DS_Error || !recovery.firstError.empty())
    return;
  raw_string_ostream stream(recovery.firstError);
  DiagnosticPrinterRawOStream printer(stream);
  diagnostic->print(printer);
}

/// LLVM exits if this returns, and is built without exceptions, so only a jump
/// can leave it. Fuser's copy of LLVM is private, and so is this handler.
void onFatalError(void *, const char *reason, bool) {
  if (!recovery.active) {
    errs() << "LLVM ERROR: " << reason << "\n";
    return;
  }
  recovery.firstError = reason;
  std::longjmp(recovery.target, 1); // NOLINT(modernize-avoid-setjmp-longjmp)
}

bool finishes(function_ref<void()> work) {
  if (setjmp(recovery.target)) // NOLINT(modernize-avoid-setjmp-longjmp)
    return false;
  work();
  return true;
}

} // namespace

void runPasses(Module &module, StringRef pipeline, TargetMachine *machine) {
  PassBuilder builder(machine);
  LoopAnalysisManager loops;
  FunctionAnalysisManager functions;
  CGSCCAnalysisManager callGraphs;
  ModuleAnalysisManager modules;
  builder.registerLoopAnalyses(loops);
  builder.registerFunctionAnalyses(functions);
  builder.registerCGSCCAnalyses(callGraphs);
  builder.registerModuleAnalyses(modules);
  builder.crossRegisterProxies(loops, functions, callGraphs, modules);

  ModulePassManager passes;
  cantFail(builder.parsePassPipeline(passes, pipeline));
  passes.run(module, modules);
}

Status runBackend(std::unique_ptr<LLVMContext> context,
                  function_ref<void()> work) {
  static std::once_flag installed;
  std::call_once(installed, [] { install_fatal_error_handler(onFatalError); });
  context->setDiagnosticHandlerCallBack(onDiagnostic);

  const void *stackTrace = SavePrettyStackState();
  recovery.active = true;
  if (!finishes(work)) {
    RestorePrettyStackState(stackTrace);
    BuryPointer(std::move(context));
  }
  recovery.active = false;

  std::string error = std::exchange(recovery.firstError, {});
  if (error.empty())
    return {};
  return makeError(
      ErrorKind::InvalidProgram,
      "LLVM cannot compile the kernel: ", StringRef(error).rtrim().str());
}

} // namespace fuser
