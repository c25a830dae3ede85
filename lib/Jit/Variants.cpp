//===- Variants.cpp - Compiling a segment for the sizes at hand -----------===//
//
// A kernel is a pure function of the scheduled segment and the device. So one
// cache, keyed by the segment's text without its name, serves all functions.
//
//===----------------------------------------------------------------------===//

#include "Variants.h"

#include "fuser/Conversion/Passes.h"
#include "fuser/Dialect/Fusion/IR/Signature.h"
#include "fuser/Dialect/Fusion/Transforms/Passes.h"
#include "fuser/Jit/Context.h"
#include "fuser/Jit/Pipeline.h"
#include "fuser/Runtime/Cache.h"
#include "fuser/Runtime/Stats.h"
#include "fuser/Support/DiagnosticCapture.h"
#include "fuser/Target/PTX/KernelImage.h"
#include "fuser/Target/PTX/Passes.h"
#include "fuser/Target/Program/Translation.h"

#include "mlir/Parser/Parser.h"
#include "mlir/Support/DebugStringHelper.h"

using namespace mlir;

namespace fuser {
namespace {

struct GeneratedKernel {
  Variant variant;
  KernelImage image;
};

/// Schedules the only segment of a module.
Status schedule(ModuleOp module, std::span<const int64_t> symbols,
                const CompileOptions &options) {
  Operation &segment = module.getBody()->front();
  auto names = segment.getAttrOfType<ArrayAttr>(fusion::kernelName);
  const DeviceInfo &device = options.device->info();
  fusion::SchedulePassOptions request{.forceSeed = options.scheduleSeed,
                                      .multiprocessors = device.multiprocessors,
                                      .sharedBytes = device.sharedBytes,
                                      .maxCluster = device.maxCluster};
  for (auto [i, value] : llvm::enumerate(symbols)) {
    std::string name =
        i < names.size()
            ? cast<StringAttr>(names[i]).str()
            : fusion::getAddressSymbol(module.getContext(), i - names.size())
                  .str();
    request.example.push_back(name + "=" + std::to_string(value));
  }
  // A schedule that the program forces may not fit the arguments.
  ErrorKind blame = segment.hasAttr(fusion::scheduleName)
                        ? ErrorKind::InvalidArgument
                        : ErrorKind::Internal;
  return runPipeline(module, options, blame, [&](OpPassManager &passes) {
    passes.addPass(fusion::createSchedulePass(request));
  });
}

/// Consumes a module that holds one scheduled segment.
Result<GeneratedKernel> generate(ModuleOp module, const DeviceInfo &device,
                                 const CompileOptions &options) {
  auto segment = cast<func::FuncOp>(module.getBody()->front());
  unsigned operands = segment.getNumArguments() + segment.getNumResults();
  FUSER_CHECK(runPipeline(
      module, options, ErrorKind::Internal, [&](OpPassManager &passes) {
        passes.addPass(
            createConvertFusionToGPUPass({device.computeCapability}));
      }));
  Result<Variant> variant = translateToVariant(module, operands);
  FUSER_CHECK(variant);
  FUSER_CHECK(runPipeline(
      module, options, ErrorKind::Internal, [&](OpPassManager &passes) {
        buildGpuToNvvmPipeline(passes, device.computeCapability);
      }));
  Result<KernelImage> image = emitKernelImage(module, device);
  FUSER_CHECK(image);
  return GeneratedKernel{std::move(*variant), std::move(*image)};
}

Result<std::shared_ptr<const LoadedVariant>>
compile(ModuleOp module, const CompileOptions &options) {
  Result<GeneratedKernel> generated =
      generate(module, options.device->info(), options);
  FUSER_CHECK(generated);
  Result<std::unique_ptr<Kernel>> kernel =
      options.device->load(generated->image);
  FUSER_CHECK(kernel);
  count(&Stats::kernelsCompiled);
  return std::make_shared<const LoadedVariant>(
      LoadedVariant{std::move(generated->variant), std::move(*kernel)});
}

std::string makeKey(func::FuncOp scheduled, const Device &device) {
  StringAttr name = scheduled.getSymNameAttr();
  scheduled.setSymName("kernel");
  std::string key = toText(scheduled);
  scheduled.setSymNameAttr(name);
  return key + std::to_string(reinterpret_cast<uintptr_t>(&device));
}

CompiledKernel describe(func::FuncOp scheduled) {
  Attribute guards = scheduled->getAttr(fusion::guardsName);
  return {scheduled.getName().str(),
          debugString(scheduled->getAttr(fusion::scheduleName)),
          guards ? debugString(guards) : "[]", toText(scheduled)};
}

} // namespace

OwningOpRef<ModuleOp> cloneIntoModule(func::FuncOp function) {
  OwningOpRef<ModuleOp> module = ModuleOp::create(function.getLoc());
  auto copy = cast<func::FuncOp>(function->clone());
  copy.setPublic();
  module->push_back(copy);
  return module;
}

Result<FoundVariant> findVariant(func::FuncOp segment,
                                 std::span<const int64_t> symbols,
                                 const CompileOptions &options) {
  constexpr size_t capacity = 4096;
  // Never destroyed, since the driver may be gone by then.
  static auto *kernels = new Cache<LoadedVariant>(capacity);

  OwningOpRef<ModuleOp> module = cloneIntoModule(segment);
  FUSER_CHECK(schedule(*module, symbols, options));
  auto scheduled = cast<func::FuncOp>(module->getBody()->front());
  CompiledKernel description = describe(scheduled);
  auto loaded = kernels->get(makeKey(scheduled, *options.device),
                             [&] { return compile(*module, options); });
  FUSER_CHECK(loaded);
  return FoundVariant{std::move(*loaded), std::move(description)};
}

Result<std::string> CompiledKernel::ptx(int computeCapability) const {
  DiagnosticCapture diagnostics(&jitContext());
  auto module = parseSourceString<ModuleOp>(ir, &jitContext(), name);
  if (!module)
    return diagnostics.toError(ErrorKind::InvalidProgram);
  if (module->getBody()->empty() ||
      !isa<func::FuncOp>(module->getBody()->front()))
    return makeError(ErrorKind::InvalidProgram, "expected a scheduled segment");
  Result<GeneratedKernel> generated =
      generate(*module, {.computeCapability = computeCapability}, {});
  FUSER_CHECK(generated);
  return std::move(generated->image.code);
}

} // namespace fuser
