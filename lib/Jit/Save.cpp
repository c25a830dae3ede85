//===- Save.cpp - Compiling a function ahead of its calls -----------------===//

#include "Copy.h"
#include "Files.h"
#include "Lower.h"
#include "Progress.h"
#include "Variants.h"
#include "fuser/Dialect/Fusion/IR/Signature.h"
#include "fuser/Jit/Context.h"
#include "fuser/Runtime/Executable.h"
#include "fuser/Target/Program/Translation.h"

#include <numeric>

using namespace mlir;

namespace fuser {
namespace {

using Stride = ArgumentClass::Stride;

SavedProgram withoutVariants(const HostProgram &host) {
  return {host.program,
          std::vector<std::vector<SavedKernel>>(host.segments.size())};
}

class Saver {
public:
  Saver(const Function &function, const SaveOptions &request)
      : source(getSource(function)), options(getOptions(function)),
        layouts(source.getNumArguments()) {
    for (unsigned i : llvm::seq(source.getNumArguments()))
      ports.push_back(makeArgumentPort(source, i));
    bundle.target = request.target.value_or(options.device->info());
    bundle.allowTF32 = options.allowTF32;
    llvm::transform(request.examples, std::back_inserter(examples), flatten);
  }

  Result<Bundle> run() {
    for (const Values &example : examples)
      FUSER_CHECK(checkValues(ports, example, *options.device,
                              [] { return "arguments in an example"; }));
    chooseLayouts();
    Result<HostProgram> host = lowerToProgram(source, {}, layouts, options);
    FUSER_CHECK(host);
    bundle.main = withoutVariants(*host);
    FUSER_CHECK(addExampleVariants(*host));
    FUSER_CHECK(addGeneralVariants(*host, bundle.main));
    FUSER_CHECK(addCopiers());
    return std::move(bundle);
  }

private:
  /// Dense, in the orders of the first example.
  void chooseLayouts() {
    auto never = [](size_t) { return false; };
    if (!examples.empty())
      layouts = LayoutClass(examples.front(), never, never).get().vec();
    for (auto [i, port, layout] : llvm::enumerate(ports, layouts)) {
      layout.strides.fill(Stride::Packed);
      std::optional<Dims> &order = bundle.orders.emplace_back();
      if (!port.rank || source.getArgAttr(i, fusion::orderName) ||
          source.getArgAttr(i, fusion::stridesName))
        continue;
      order.emplace();
      for (size_t k : llvm::seq(*port.rank))
        order->push_back(layout.isRowMajor ? static_cast<int64_t>(k)
                                           : layout.order[k]);
    }
  }

  /// The arguments as the saved program would get them, at addresses far apart.
  Values makeStandIns(Values values) const {
    constexpr int spacing = 44;
    for (auto [i, value, order] : llvm::enumerate(values, bundle.orders)) {
      const auto *tensor = value.getIf<Tensor>();
      if (!tensor)
        continue;
      Layout layout =
          order ? Layout::dense(tensor->dtype(), tensor->sizes(), *order)
                : tensor->layout();
      uintptr_t address = (i + 1) << spacing;
      if (placesAlike(layout, tensor->layout()))
        address +=
            reinterpret_cast<uintptr_t>(tensor->data()) % Allocator::alignment;
      value = Tensor(*options.device, std::bit_cast<void *>(address), layout);
    }
    return values;
  }

  /// Plans a call on each example, and keeps the variants that the plan asks
  /// for.
  Status addExampleVariants(const HostProgram &host) {
    std::mutex mutex;
    Environment environment{options.device, options.externals,
                            options.allowTF32};
    environment.runJobs = std::bind_front(runCompileJobs, std::cref(options));
    environment.findVariant = [&](size_t i, std::span<const int64_t> symbols)
        -> Result<std::shared_ptr<const LoadedVariant>> {
      Result<SavedKernel> kernel =
          generateVariant(host.segments[i], symbols, bundle.target, options);
      FUSER_CHECK(kernel);
      std::scoped_lock lock(mutex);
      bundle.main.variants[i].push_back(*kernel);
      return std::make_shared<const LoadedVariant>(
          LoadedVariant{kernel->variant, nullptr});
    };
    auto planner = Executable::create(host.program, std::move(environment));
    FUSER_CHECK(planner);
    for (const Values &example : examples)
      FUSER_CHECK((*planner)->findNeeds(makeStandIns(example), {}));
    return {};
  }

  Status addGeneralVariants(const HostProgram &host,
                            SavedProgram &saved) const {
    return runCompileJobs(
        options, host.segments.size(), [&](size_t i) -> Status {
          Result<SavedKernel> kernel =
              generateVariant(host.segments[i], {}, bundle.target, options);
          FUSER_CHECK(kernel);
          saved.variants[i].push_back(std::move(*kernel));
          return {};
        });
  }

  Status addCopiers() {
    // A matrix is copied as a batch of one.
    constexpr size_t batchRank = 3;
    std::map<DType, size_t> ranks;
    for (const Slot &slot : bundle.main.program.slots)
      if (slot.isBuffer)
        ranks[slot.dtype] =
            std::max({ranks[slot.dtype], slot.sizes.size(), batchRank});
    ArgumentClass strided{.isRowMajor = false};
    std::iota(strided.order.begin(), strided.order.end(), 0);
    strided.strides.fill(Stride::Free);
    for (auto [dtype, rank] : ranks) {
      Result<Function> copier = makeCopier(dtype, rank, *options.device);
      FUSER_CHECK(copier);
      Result<HostProgram> host =
          lowerToProgram(getSource(*copier), {0}, {strided, strided}, options);
      FUSER_CHECK(host);
      bundle.copiers.push_back(withoutVariants(*host));
      FUSER_CHECK(addGeneralVariants(*host, bundle.copiers.back()));
    }
    return {};
  }

  func::FuncOp source;
  const CompileOptions &options;
  std::vector<Port> ports;
  std::vector<ArgumentClass> layouts;
  std::vector<Values> examples;
  Bundle bundle;
};

} // namespace

Status Function::save(const std::filesystem::path &path,
                      const SaveOptions &options) const {
  Result<Bundle> bundle = Saver(*this, options).run();
  FUSER_CHECK(bundle);
  return replaceFile(path, encode(*bundle));
}

} // namespace fuser
