//===- PassTimes.cpp - How long the host passes take ----------------------===//

#include "fuser/Jit/PassTimes.h"

#include "fuser/Dialect/Fusion/IR/Signature.h"
#include "fuser/Jit/Context.h"
#include "fuser/Jit/Pipeline.h"
#include "fuser/Support/DiagnosticCapture.h"

#include "llvm/ADT/MapVector.h"

#include <chrono>

using namespace mlir;

namespace fuser {
namespace {

double getSeconds() {
  using namespace std::chrono;
  return duration<double>(steady_clock::now().time_since_epoch()).count();
}

/// A pass's time is the sum of its ends less the sum of its starts.
struct Stopwatch final : PassInstrumentation {
  void runBeforePass(Pass *pass, Operation *) override {
    seconds[pass->getArgument()] -= getSeconds() - start;
  }
  void runAfterPass(Pass *pass, Operation *) override {
    seconds[pass->getArgument()] += getSeconds() - start;
  }

  double start = getSeconds();
  llvm::MapVector<StringRef, double> seconds;
};

} // namespace

Result<PassTimes> timeHostPasses(const Function &function) {
  func::FuncOp source = getSource(function);
  OwningOpRef<ModuleOp> module = cloneIntoModule(source);

  PassManager passes(module.get()->getName());
  passes.enableVerifier(false);
  buildHostPipeline(passes, getOptions(function).reuseInPlace);
  auto instrumentation = std::make_unique<Stopwatch>();
  const Stopwatch &stopwatch = *instrumentation;
  passes.addInstrumentation(std::move(instrumentation));
  DiagnosticCapture diagnostics(source.getContext());
  if (failed(passes.run(*module)))
    return diagnostics.toError(ErrorKind::InvalidProgram);

  PassTimes times{getSeconds() - stopwatch.start};
  // The adaptors that run nested passes have no name.
  for (auto [pass, seconds] : stopwatch.seconds)
    if (!pass.empty())
      times.passes.emplace_back(pass, seconds);
  times.numSegments =
      llvm::count_if(module->getOps<func::FuncOp>(), fusion::isKernel);
  return times;
}

} // namespace fuser
