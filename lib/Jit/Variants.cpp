//===- Variants.cpp - Compiling a segment for the sizes at hand -----------===//
//
// A kernel is a pure function of the scheduled segment and the device. So one
// cache, keyed by the segment's text without its name, serves all functions,
// and one on disk all processes.
//
//===----------------------------------------------------------------------===//

#include "Variants.h"

#include "Diagnosis.h"
#include "DiskCache.h"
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

fusion::SchedulePassOptions makeRequest(Operation &segment,
                                        std::span<const int64_t> symbols,
                                        const DeviceInfo &device,
                                        const CompileOptions &options) {
  auto names = segment.getAttrOfType<ArrayAttr>(fusion::kernelName);
  fusion::SchedulePassOptions request{.forceSeed = options.scheduleSeed,
                                      .multiprocessors = device.multiprocessors,
                                      .sharedBytes = device.sharedBytes,
                                      .maxCluster = device.maxCluster};
  for (auto [i, value] : llvm::enumerate(symbols)) {
    std::string name =
        i < names.size()
            ? cast<StringAttr>(names[i]).str()
            : fusion::getAddressSymbol(segment.getContext(), i - names.size())
                  .str();
    request.example.push_back(name + "=" + std::to_string(value));
  }
  return request;
}

/// Schedules the only segment of a module.
Status schedule(ModuleOp module, std::span<const int64_t> symbols,
                const DeviceInfo &device, const CompileOptions &options) {
  Operation &segment = module.getBody()->front();
  // A schedule that the program forces may not fit the arguments.
  ErrorKind blame = segment.hasAttr(fusion::scheduleName)
                        ? ErrorKind::InvalidArgument
                        : ErrorKind::Internal;
  return runPipeline(module, options, blame, [&](OpPassManager &passes) {
    passes.addPass(fusion::createSchedulePass(
        makeRequest(segment, symbols, device, options)));
  });
}

/// Consumes a module that holds one scheduled segment.
Result<SavedKernel> generate(ModuleOp module, const DeviceInfo &device,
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
  return SavedKernel{std::move(*variant), std::move(*image)};
}

Result<std::shared_ptr<const LoadedVariant>> load(const SavedKernel &saved,
                                                  Device &device) {
  Result<std::unique_ptr<Kernel>> kernel = device.load(saved.image);
  FUSER_CHECK(kernel);
  return std::make_shared<const LoadedVariant>(
      LoadedVariant{saved.variant, std::move(*kernel)});
}

Result<std::shared_ptr<const LoadedVariant>>
readOrCompile(ModuleOp module, std::string_view content,
              const CompileOptions &options) {
  Device &device = *options.device;
  DiskEntry entry(content, device.info());
  if (std::optional<SavedKernel> saved =
          options.onStage ? std::nullopt : entry.read()) {
    if (auto loaded = load(*saved, device)) {
      count(&Stats::kernelsRead);
      return loaded;
    }
  }
  Result<SavedKernel> generated = generate(module, device.info(), options);
  FUSER_CHECK(generated);
  Result<KernelImage> assembled = device.assemble(std::move(generated->image));
  FUSER_CHECK(assembled);
  generated->image = std::move(*assembled);
  entry.write(*generated);
  count(&Stats::kernelsCompiled);
  return load(*generated, device);
}

std::string getContent(func::FuncOp scheduled) {
  StringAttr name = scheduled.getSymNameAttr();
  scheduled.setSymName("kernel");
  std::string content = toText(scheduled);
  scheduled.setSymNameAttr(name);
  return content;
}

CompiledKernel describe(func::FuncOp scheduled) {
  Attribute guards = scheduled->getAttr(fusion::guardsName);
  return {scheduled.getName().str(),
          debugString(scheduled->getAttr(fusion::scheduleName)),
          guards ? debugString(guards) : "[]", toText(scheduled)};
}

Result<FoundVariant> findOrCompile(func::FuncOp segment,
                                   std::span<const int64_t> symbols,
                                   const CompileOptions &options) {
  constexpr size_t capacity = 4096;
  // Never destroyed, since the driver may be gone by then.
  static auto *kernels = new Cache<LoadedVariant>(capacity);

  OwningOpRef<ModuleOp> module = cloneIntoModule(segment);
  FUSER_CHECK(schedule(*module, symbols, options.device->info(), options));
  auto scheduled = cast<func::FuncOp>(module->getBody()->front());
  CompiledKernel description = describe(scheduled);
  std::string content = getContent(scheduled);
  auto loaded = kernels->get(
      content + std::to_string(reinterpret_cast<uintptr_t>(options.device)),
      [&] { return readOrCompile(*module, content, options); });
  FUSER_CHECK(loaded);
  return FoundVariant{std::move(*loaded), std::move(description)};
}

template <typename T>
Result<T> orReproducer(Result<T> result, func::FuncOp segment,
                       std::span<const int64_t> symbols,
                       const DeviceInfo &device,
                       const CompileOptions &options) {
  if (result || result.error().kind != ErrorKind::Internal)
    return result;
  return addReproducer(
      result.error(), *cloneIntoModule(segment), [&](OpPassManager &passes) {
        buildKernelPipeline(passes,
                            makeRequest(*segment, symbols, device, options),
                            device.computeCapability);
      });
}

} // namespace

Result<FoundVariant> findVariant(func::FuncOp segment,
                                 std::span<const int64_t> symbols,
                                 const CompileOptions &options) {
  return orReproducer(findOrCompile(segment, symbols, options), segment,
                      symbols, options.device->info(), options);
}

Result<SavedKernel> generateVariant(func::FuncOp segment,
                                    std::span<const int64_t> symbols,
                                    const DeviceInfo &target,
                                    const CompileOptions &options) {
  OwningOpRef<ModuleOp> module = cloneIntoModule(segment);
  Status scheduled = schedule(*module, symbols, target, options);
  return orReproducer(scheduled ? generate(*module, target, options)
                                : scheduled.error(),
                      segment, symbols, target, options);
}

Result<std::string> CompiledKernel::ptx(int computeCapability) const {
  DiagnosticCapture diagnostics(&jitContext());
  auto module = parseSourceString<ModuleOp>(ir, &jitContext(), name);
  if (!module)
    return diagnostics.toError(ErrorKind::InvalidProgram);
  if (module->getBody()->empty() ||
      !isa<func::FuncOp>(module->getBody()->front()))
    return makeError(ErrorKind::InvalidProgram, "expected a scheduled segment");
  Result<SavedKernel> generated =
      generate(*module, {.computeCapability = computeCapability}, {});
  FUSER_CHECK(generated);
  return std::move(generated->image.code);
}

} // namespace fuser
