//===- Pipeline.cpp - The order of the passes -----------------------------===//
//
// The JIT runs the host pipeline once for each layout class, and the passes
// after it once for each variant of a segment. `--fuser-pipeline` runs the same
// passes in one go, so it makes one variant of each segment.
//
//===----------------------------------------------------------------------===//

#include "fuser/Jit/Pipeline.h"

#include "fuser/Conversion/Passes.h"
#include "fuser/Dialect/Fusion/Transforms/Passes.h"
#include "fuser/Dialect/HostIR/Transforms/Passes.h"
#include "fuser/Support/DiagnosticCapture.h"
#include "fuser/Target/PTX/Passes.h"

#include "mlir/Transforms/Passes.h"

using namespace mlir;

namespace fuser {
namespace {

struct PipelineOptions : PassPipelineOptions<PipelineOptions> {
  Option<bool> reuseInPlace{
      *this, "reuse-in-place", llvm::cl::init(true),
      llvm::cl::desc("Let kernels write over dying buffers")};
  ListOption<std::string> example{*this, "example",
                                  llvm::cl::desc("As for --fusion-schedule")};
  Option<int> computeCapability{
      *this, "sm", llvm::cl::init(90),
      llvm::cl::desc("The compute capability: 90 for sm_90")};
  Option<std::string> output{
      *this, "output",
      llvm::cl::desc("A folder that also receives each kernel's PTX")};
};

void buildPipeline(OpPassManager &passes, const PipelineOptions &options) {
  buildHostPipeline(passes, options.reuseInPlace);
  fusion::SchedulePassOptions request{.example =
                                          llvm::to_vector(options.example)};
  // What every GPU of the earlier generations has.
  if (options.computeCapability < 90) {
    request.sharedBytes = 99 << 10;
    request.maxCluster = 1;
  }
  buildKernelPipeline(passes, request, options.computeCapability,
                      options.output);
}

/// Shows the whole module after each pass, but not again for each segment.
class StageReporter final : public PassInstrumentation {
public:
  StageReporter(ModuleOp module, const StageObserver &observer)
      : module(module), observer(observer) {}

  void runAfterPass(Pass *pass, Operation *op) override {
    auto function = dyn_cast<func::FuncOp>(op);
    if (!pass->getArgument().empty() && (!function || function.isPublic()))
      observer(pass->getArgument(), toText(module));
  }

private:
  ModuleOp module;
  const StageObserver &observer;
};

} // namespace

void buildHostPipeline(OpPassManager &passes, bool reuseInPlace) {
  OpPassManager &programs = passes.nest<func::FuncOp>();
  programs.addPass(fusion::createSimplifyPass());
  programs.addPass(fusion::createInferAllocationOrderPass());
  programs.addPass(fusion::createSegmentPass());
  passes.addPass(createConvertFusionToHostIRPass({reuseInPlace}));

  passes.addNestedPass<func::FuncOp>(hostir::createInsertDeallocsPass());
  // This verifies the lifetimes first.
  passes.addPass(hostir::createOffloadPass());
}

void buildKernelPipeline(OpPassManager &passes,
                         const fusion::SchedulePassOptions &request,
                         int computeCapability, const std::string &output) {
  passes.addPass(fusion::createSchedulePass(request));
  passes.addPass(createConvertFusionToGPUPass({computeCapability}));
  buildGpuToNvvmPipeline(passes, computeCapability);
  passes.addPass(createEmitPtxPass({computeCapability, output}));
}

void registerPasses() {
  registerCanonicalizerPass();
  registerCSEPass();
  fusion::registerFusionPasses();
  hostir::registerHostIRPasses();
  registerConversionPasses();
  registerTargetPasses();
  PassPipelineRegistration<PipelineOptions>(
      "fuser-pipeline", "Compiles Fusion programs to host functions and PTX",
      buildPipeline);
}

Status runPipeline(ModuleOp module, const CompileOptions &options,
                   ErrorKind blame, function_ref<void(OpPassManager &)> build) {
  PassManager passes(module->getName());
  passes.enableVerifier(options.verifyPasses);
  if (options.onStage)
    passes.addInstrumentation(
        std::make_unique<StageReporter>(module, options.onStage));
  build(passes);
  DiagnosticCapture diagnostics(module.getContext());
  if (failed(passes.run(module)))
    return diagnostics.toError(blame);
  return {};
}

OwningOpRef<ModuleOp> cloneIntoModule(func::FuncOp function) {
  OwningOpRef<ModuleOp> module = ModuleOp::create(function.getLoc());
  auto copy = cast<func::FuncOp>(function->clone());
  copy.setPublic();
  module->push_back(copy);
  return module;
}

std::string toText(Operation *op) {
  std::string text;
  llvm::raw_string_ostream stream(text);
  op->print(stream, OpPrintingFlags().assumeVerified().useLocalScope());
  return text;
}

} // namespace fuser
