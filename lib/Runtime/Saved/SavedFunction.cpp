//===- SavedFunction.cpp - A function from a file -------------------------===//

#include "fuser/Runtime/SavedFunction.h"

#include "fuser/Runtime/Executable.h"
#include "fuser/Runtime/Parallel.h"
#include "fuser/Runtime/Saved.h"

#include <algorithm>
#include <fstream>
#include <map>

namespace fuser {

static Status checkTarget(const DeviceInfo &saved, const DeviceInfo &device) {
  auto refuse = [&](const auto &...needs) {
    return makeError(ErrorKind::Device, "it was saved for ", needs...,
                     ", and cannot run on ", device.name, " (sm_",
                     device.computeCapability, ")");
  };
  if (saved.format != device.format)
    return refuse(saved.format == CodeFormat::PTX ? "a GPU" : "the emulator");
  if (saved.computeCapability > device.computeCapability)
    return refuse("sm_", saved.computeCapability, " or later");
  if (saved.sharedBytes > device.sharedBytes)
    return refuse(saved.sharedBytes, " bytes of shared memory");
  if (saved.maxCluster > device.maxCluster)
    return refuse("clusters of ", saved.maxCluster, " blocks");
  return {};
}

class SavedFunction::Impl : public std::enable_shared_from_this<Impl> {
public:
  explicit Impl(Device &device) : device(device) {}

  Status load(Bundle bundle, const ExternalFunctions &externals);
  Result<Values> call(Values &arguments, const CallOptions &options) const;

  Device &device;
  std::string name;
  std::vector<Port> ports;
  std::vector<size_t> updatedArguments;

private:
  struct Copier {
    size_t rank;
    std::unique_ptr<Executable> executable;
  };

  Result<std::unique_ptr<Executable>> start(SavedProgram saved,
                                            Environment environment);
  Status copy(const Tensor &target, const Tensor &source,
              const CallContext &context) const;
  bool needsStandIn(const Values &arguments, size_t position) const;
  Result<Values> runOnStandIns(const Values &given, CallOptions options) const;

  std::unique_ptr<Executable> main;
  std::vector<std::optional<Dims>> orders;
  std::vector<SlotId> resultSlots;
  std::map<DType, Copier> copiers;
};

Result<std::unique_ptr<Executable>>
SavedFunction::Impl::start(SavedProgram saved, Environment environment) {
  std::vector<std::pair<SavedKernel *, std::shared_ptr<LoadedVariant>>> kernels;
  for (std::vector<SavedKernel> &variants : saved.variants) {
    auto &known = environment.variants.emplace_back();
    for (SavedKernel &kernel : variants)
      known.push_back(
          kernels.emplace_back(&kernel, std::make_shared<LoadedVariant>())
              .second);
  }
  FUSER_CHECK(runInParallel(kernels.size(), [&](size_t i) -> Status {
    auto &[kernel, loaded] = kernels[i];
    Result<KernelImage> image = device.assemble(std::move(kernel->image));
    FUSER_CHECK(image);
    Result<std::unique_ptr<Kernel>> code = device.load(*image);
    FUSER_CHECK(code);
    *loaded = {std::move(kernel->variant), std::move(*code)};
    return {};
  }));
  environment.device = &device;
  environment.copy = std::bind_front(&Impl::copy, this);
  return Executable::create(std::move(saved.program), std::move(environment));
}

Status SavedFunction::Impl::load(Bundle bundle,
                                 const ExternalFunctions &externals) {
  FUSER_CHECK(checkTarget(bundle.target, device.info()));
  name = bundle.main.program.name;
  ports = bundle.main.program.arguments;
  for (size_t i = 0; i < ports.size(); ++i)
    if (ports[i].written && ports[i].rank)
      updatedArguments.push_back(i);
  resultSlots = bundle.main.program.results;
  orders = std::move(bundle.orders);
  for (SavedProgram &saved : bundle.copiers) {
    Port source = saved.program.arguments.front();
    auto executable = start(std::move(saved), {});
    FUSER_CHECK(executable);
    copiers[source.dtype] = {source.rank.value_or(0), std::move(*executable)};
  }
  auto executable =
      start(std::move(bundle.main),
            {.externals = externals, .allowTF32 = bundle.allowTF32});
  FUSER_CHECK(executable);
  main = std::move(*executable);
  return {};
}

Status SavedFunction::Impl::copy(const Tensor &target, const Tensor &source,
                                 const CallContext &context) const {
  auto found = copiers.find(source.dtype());
  if (found == copiers.end() || found->second.rank < source.sizes().size())
    return makeError(ErrorKind::InvalidProgram, "@", name, " cannot copy ",
                     Value(source).describe());
  auto widen = [&](const Tensor &tensor) {
    Layout layout = tensor.layout();
    layout.sizes.insert(layout.sizes.begin(),
                        found->second.rank - layout.sizes.size(), 1);
    layout.strides.insert(layout.strides.begin(),
                          found->second.rank - layout.strides.size(), 0);
    return Tensor(device, tensor.data(), std::move(layout));
  };
  Values operands = makeValues(widen(source), widen(target));
  FUSER_CHECK(found->second.executable->run(
      operands, {&context.allocator, context.stream}));
  return {};
}

/// Whether a copy must take an argument's place.
bool SavedFunction::Impl::needsStandIn(const Values &arguments,
                                       size_t position) const {
  const auto *tensor = arguments[position].getIf<Tensor>();
  if (!tensor)
    return false;
  // The program takes an update to change no other argument.
  auto changesIt = [&](size_t updated) {
    return updated != position &&
           mayOverlap(arguments[updated].tensor(), *tensor);
  };
  const std::optional<Dims> &order = orders[position];
  return (order && !isDense(tensor->layout(), *order)) ||
         std::ranges::any_of(updatedArguments, changesIt);
}

Result<Values> SavedFunction::Impl::call(Values &arguments,
                                         const CallOptions &options) const {
  if (!options.outputs.empty())
    return Error{ErrorKind::InvalidArgument,
                 "a saved function takes no outputs"};
  flattenInPlace(arguments);
  FUSER_CHECK(checkArguments(ports, arguments, device, name));
  for (size_t i = 0; i < arguments.size(); ++i)
    if (needsStandIn(arguments, i))
      return runOnStandIns(arguments, options);
  return main->run(arguments, options, shared_from_this());
}

Result<Values> SavedFunction::Impl::runOnStandIns(const Values &given,
                                                  CallOptions options) const {
  CallContext context = options.contextOn(device);
  Values values = given;
  std::map<size_t, Tensor> updated;
  for (size_t i = 0; i < given.size(); ++i) {
    if (!needsStandIn(given, i))
      continue;
    const Tensor &tensor = given[i].tensor();
    const std::optional<Dims> &order = orders[i];
    Layout layout = order
                        ? Layout::dense(tensor.dtype(), tensor.sizes(), *order)
                        : tensor.layout();
    if (options.budget) {
      size_t bytes =
          roundUp(layout.footprint().size(), context.allocator.granularity());
      if (bytes > options.budget->bytes)
        return makeError(ErrorKind::OutOfMemory, ports[i].name,
                         ": the budget has ", options.budget->bytes,
                         " bytes left, but a copy in the saved layout takes ",
                         bytes);
      options.budget->bytes -= bytes;
    }
    Result<Tensor> standIn = Tensor::empty(
        device, std::move(layout), {&context.allocator, context.stream});
    FUSER_CHECK(standIn);
    FUSER_CHECK(copy(*standIn, tensor, context));
    values[i] = *standIn;
    if (ports[i].written)
      updated.emplace(i, *standIn);
  }
  if (main->suspends() && !updated.empty())
    return makeError(ErrorKind::InvalidArgument,
                     ports[updated.begin()->first].name,
                     ": expected the saved strides and no overlap, since @",
                     name, " updates it and suspends");

  Result<Values> results = main->run(values, options, shared_from_this());
  FUSER_CHECK(results);
  for (const auto &[position, standIn] : updated)
    FUSER_CHECK(copy(given[position].tensor(), standIn, context));
  for (size_t i = 0; !main->suspends() && i < resultSlots.size(); ++i)
    if (updated.contains(resultSlots[i]))
      (*results)[i] = given[resultSlots[i]];
  return results;
}

Result<SavedFunction> SavedFunction::load(const std::filesystem::path &path,
                                          Device &device,
                                          const ExternalFunctions &externals) {
  auto explain = [&](const Error &error) {
    return makeError(error.kind, "cannot load ", path, ": ", error.message);
  };
  std::error_code failure;
  uintmax_t size = std::filesystem::file_size(path, failure);
  if (failure || size > INT32_MAX)
    return explain({ErrorKind::InvalidArgument,
                    failure ? failure.message() : "it is not a saved program"});
  std::string bytes(size, '\0');
  if (!std::ifstream(path, std::ios::binary)
           .read(bytes.data(), std::ssize(bytes)))
    return explain(
        {ErrorKind::InvalidArgument, std::generic_category().message(errno)});

  Result<Bundle> bundle = decodeBundle(bytes);
  if (!bundle)
    return explain(bundle.error());
  auto impl = std::make_shared<Impl>(device);
  if (Status loaded = impl->load(std::move(*bundle), externals); !loaded)
    return explain(loaded.error());
  return SavedFunction(std::move(impl));
}

Result<Values> SavedFunction::call(Values &&arguments,
                                   const CallOptions &options) const {
  return impl->call(arguments, options);
}

Device &SavedFunction::device() const { return impl->device; }
const std::string &SavedFunction::name() const { return impl->name; }
std::span<const Port> SavedFunction::arguments() const { return impl->ports; }
std::span<const size_t> SavedFunction::updatedArguments() const {
  return impl->updatedArguments;
}

} // namespace fuser
