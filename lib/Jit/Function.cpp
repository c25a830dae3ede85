//===- Function.cpp - Compiling on demand, and calling --------------------===//
//
// A call goes through three caches, each filled by the call that misses it:
//
// 1. The layout class of the arguments picks a host program. That is here.
// 2. Their sizes, strides and alignments pick a plan, in the runtime.
// 3. While planning, guards pick a variant of each segment.
//
//===----------------------------------------------------------------------===//

#include "Diagnosis.h"
#include "Lower.h"
#include "Progress.h"
#include "Variants.h"
#include "fuser/Dialect/Fusion/IR/Signature.h"
#include "fuser/Dialect/HostIR/Transforms/Passes.h"
#include "fuser/Jit/Context.h"
#include "fuser/Jit/Pipeline.h"
#include "fuser/Reference/Interpreter.h"
#include "fuser/Runtime/Executable.h"
#include "fuser/Runtime/Stats.h"
#include "fuser/Support/DiagnosticCapture.h"
#include "fuser/Target/Program/Translation.h"

#include "mlir/IR/Verifier.h"
#include "llvm/ADT/ScopeExit.h"
#include "llvm/ADT/StringExtras.h"

#include <unordered_map>

using namespace mlir;

namespace fuser {
namespace {

Result<func::FuncOp> findEntry(ModuleOp module, const std::string &entry) {
  SmallVector<func::FuncOp> found;
  SmallVector<std::string> names;
  for (auto function : module.getOps<func::FuncOp>()) {
    if (fusion::isKernel(function))
      continue;
    names.push_back("@" + function.getName().str());
    if (entry.empty() ? function.isPublic() : function.getName() == entry)
      found.push_back(function);
  }
  if (found.size() == 1)
    return found.front();
  return makeError(
      ErrorKind::InvalidProgram, "expected ",
      entry.empty() ? "one public function, or the name of an entry"
                    : "a function @" + entry,
      "; the IR has ", names.empty() ? "none" : llvm::join(names, ", "));
}

/// The distinct kernels of a function, in an order that does not depend on
/// which thread compiled first.
class KernelList {
public:
  void startRound() { ++round; }

  void add(const FoundVariant &found, size_t segment) {
    std::scoped_lock lock(mutex);
    Entry fresh{{round, segment, entries.size()}, found.description};
    Entry &entry = entries.try_emplace(found.loaded, fresh).first->second;
    if (fresh.place < entry.place)
      entry = std::move(fresh);
  }

  std::vector<CompiledKernel> get() {
    std::scoped_lock lock(mutex);
    auto sorted = llvm::to_vector(llvm::make_second_range(entries));
    std::ranges::sort(sorted, {}, &Entry::place);
    std::vector<CompiledKernel> kernels;
    for (Entry &entry : sorted)
      kernels.push_back(std::move(entry.kernel));
    return kernels;
  }

private:
  struct Entry {
    std::tuple<size_t, size_t, size_t> place;
    CompiledKernel kernel;
  };

  std::atomic<size_t> round = 0;
  std::mutex mutex;
  std::unordered_map<std::shared_ptr<const LoadedVariant>, Entry> entries;
};

} // namespace

class Function::Impl : public std::enable_shared_from_this<Impl> {
public:
  Impl(OwningOpRef<ModuleOp> module, func::FuncOp source,
       CompileOptions options)
      : module(std::move(module)), source(source), options(std::move(options)) {
    for (unsigned i : llvm::seq(source.getNumArguments()))
      argumentPorts.push_back(makeArgumentPort(source, i));
    for (auto [i, type] : llvm::enumerate(source.getResultTypes())) {
      outputPorts.push_back(makePort("output " + std::to_string(i), type));
      outputPorts.back().written = true;
      if (std::optional<unsigned> updated =
              fusion::getUpdatedArgument(source, i)) {
        argumentPorts[*updated].written = true;
        updatedArguments.push_back(*updated);
      }
    }
  }

  Result<Values> call(Values &values, const CallOptions &callOptions) {
    flattenInPlace(values);
    // A call that succeeds leaves the list empty.
    llvm::scope_exit dropOutputs([&, count = values.size()] {
      values.resize(std::min(count, values.size()));
    });
    auto found = findExecutable(values, callOptions);
    FUSER_CHECK(found);
    const Executable &executable = **found;

    // A ticket may outlive both this function and the cache's entry.
    std::shared_ptr<const void> owner;
    if (executable.suspends())
      owner = std::make_shared<
          std::pair<std::shared_ptr<Impl>, Cache<Executable>::Pointer>>(
          shared_from_this(), *found);
    return executable.run(values, callOptions, std::move(owner));
  }

  Result<MemoryNeeds> findNeeds(Values values, const CallOptions &callOptions) {
    auto executable = findExecutable(values, callOptions);
    FUSER_CHECK(executable);
    return (*executable)->findNeeds(values, callOptions);
  }

  std::vector<CompiledKernel> getKernels() { return kernels.get(); }
  func::FuncOp getSource() const { return source; }
  std::span<const size_t> getUpdated() const { return updatedArguments; }
  const CompileOptions &getOptions() const { return options; }

private:
  using Flags = std::pmr::vector<bool>;

  /// Appends the given outputs to the flat list of arguments.
  Result<Cache<Executable>::Pointer>
  findExecutable(Values &values, const CallOptions &callOptions) {
    size_t count = argumentPorts.size();
    if (values.size() != count)
      FUSER_CHECK(checkArguments(values));
    SmallVector<unsigned> givenOutputs;
    FUSER_CHECK(appendOutputs(callOptions.outputs, values, givenOutputs));
    Result<Flags> offered = findOffered(callOptions.donate);
    FUSER_CHECK(offered);

    LayoutClass layouts(
        values,
        [&](size_t i) { return i >= count || argumentPorts[i].written; },
        [&](size_t i) {
          return i < count && (argumentPorts[i].donated ||
                               (i < offered->size() && (*offered)[i]));
        });
    CacheKey key;
    key.add(givenOutputs.size());
    for (unsigned result : givenOutputs)
      key.add(result);
    layouts.addTo(key);
    return programs.get(key,
                        [&] { return compile(values, givenOutputs, layouts); });
  }

  Status checkArguments(std::span<const Value> arguments) {
    return fuser::checkArguments(argumentPorts, arguments, *options.device,
                                 source.getName());
  }

  Status appendOutputs(const Values &outputs, Values &values,
                       SmallVectorImpl<unsigned> &givenOutputs) {
    if (!outputs.empty() && outputs.size() != outputPorts.size())
      return makeError(ErrorKind::InvalidArgument,
                       "wrong number of outputs for @", source.getName().str(),
                       ": expected ", outputPorts.size(), ", got ",
                       outputs.size());
    for (auto [result, output] : llvm::enumerate(outputs)) {
      if (output.isNone())
        continue;
      givenOutputs.push_back(result);
      values.push_back(output);
    }
    return {};
  }

  Status checkOutput(unsigned result, const Value &output) {
    const Port &port = outputPorts[result];
    if (port.rank && !fusion::getUpdatedArgument(source, result))
      return port.check(output, *options.device);
    return makeError(ErrorKind::InvalidArgument, port.name,
                     ": expected nothing, since the result ",
                     port.rank ? "updates an argument" : "is a scalar",
                     ", got ", output.describe());
  }

  Result<Flags> findOffered(ArrayRef<size_t> donate) const {
    Flags offered(donate.empty() ? 0 : argumentPorts.size(), false,
                  &recycledMemory());
    for (size_t position : donate) {
      if (position >= offered.size())
        return makeError(ErrorKind::InvalidArgument,
                         "expected to donate one of ", offered.size(),
                         " arguments, got position ", position);
      offered[position] = true;
    }
    return offered;
  }

  Result<Cache<Executable>::Pointer> compile(std::span<const Value> values,
                                             ArrayRef<unsigned> givenOutputs,
                                             const LayoutClass &layouts) {
    // The class of values that do not fit the signature means nothing.
    size_t firstOutput = argumentPorts.size();
    FUSER_CHECK(checkArguments(values.first(firstOutput)));
    for (auto [i, result] : llvm::enumerate(givenOutputs))
      FUSER_CHECK(checkOutput(result, values[firstOutput + i]));

    Result<HostProgram> host =
        lowerToProgram(source, givenOutputs, layouts.get(), options);
    FUSER_CHECK(host);
    Program program = std::move(host->program);
    for (auto [i, result] : llvm::enumerate(givenOutputs))
      program.arguments[firstOutput + i].name = outputPorts[result].name;
    auto executable = Executable::create(std::move(program),
                                         makeEnvironment(std::move(*host)));
    FUSER_CHECK(executable);
    count(&Stats::programsCompiled);
    return std::move(*executable);
  }

  /// The environment keeps the segments, to compile them when calls need them.
  Environment makeEnvironment(HostProgram host) {
    auto kept = std::make_shared<HostProgram>(std::move(host));
    Environment environment{
        options.device, options.externals, options.allowTF32,
        [this, kept](size_t i, std::span<const int64_t> symbols)
            -> Result<std::shared_ptr<const LoadedVariant>> {
          Result<FoundVariant> found =
              findVariant(kept->segments[i], symbols, options);
          FUSER_CHECK(found);
          kernels.add(*found, i);
          return found->loaded;
        },
        copyTensor};
    environment.runJobs = [this](size_t count, const auto &job) {
      kernels.startRound();
      return runCompileJobs(options, count, job);
    };
    return environment;
  }

  static constexpr size_t programCapacity = 256;

  OwningOpRef<ModuleOp> module;
  func::FuncOp source;
  CompileOptions options;
  std::vector<Port> argumentPorts, outputPorts;
  std::vector<size_t> updatedArguments;
  Cache<Executable> programs{programCapacity};
  KernelList kernels;
};

Result<Function> makeFunction(OwningOpRef<ModuleOp> module,
                              CompileOptions options) {
  DiagnosticCapture diagnostics(module->getContext());
  if (failed(verify(*module)))
    return diagnostics.toError(ErrorKind::InvalidProgram);
  Result<func::FuncOp> source = findEntry(*module, options.entry);
  FUSER_CHECK(source);
  if (failed(fusion::verifyProgram(*source)))
    return diagnostics.toError(ErrorKind::InvalidProgram);

  Result<Device *> device = options.device ? options.device : defaultDevice();
  FUSER_CHECK(device);
  options.device = *device;
  FUSER_CHECK(readEnvironment(options));
  return Function(std::make_shared<Function::Impl>(std::move(module), *source,
                                                   std::move(options)));
}

func::FuncOp getSource(const Function &function) {
  return function.impl().getSource();
}

const CompileOptions &getOptions(const Function &function) {
  return function.impl().getOptions();
}

Result<Values> Function::call(Values &&arguments,
                              const CallOptions &options) const {
  return state->call(arguments, options);
}

Result<MemoryNeeds> Function::memoryNeeds(const Values &arguments,
                                          const CallOptions &options) const {
  // Each stand-in is the only owner of its storage, as a donation requires.
  Values standIns = flatten(arguments);
  for (Value &value : standIns)
    if (const auto *tensor = value.getIf<Tensor>())
      value = Tensor(tensor->device(), tensor->data(), tensor->layout(),
                     std::make_shared<Storage>());
  return state->findNeeds(std::move(standIns), options);
}

Result<MemoryNeeds>
Function::memoryNeedsAt(const std::map<std::string, int64_t> &sizes,
                        const CallOptions &options) const {
  Result<Values> arguments =
      reference::placeholderArguments(state->getSource(), device(), sizes);
  FUSER_CHECK(arguments);
  return memoryNeeds(*arguments, options);
}

Result<MemoryFormulas> Function::memoryFormulas() const {
  OwningOpRef<ModuleOp> module = cloneIntoModule(state->getSource());
  const CompileOptions &options = state->getOptions();
  FUSER_CHECK(runPipeline(
      *module, options, ErrorKind::InvalidProgram, [&](OpPassManager &passes) {
        buildHostPipeline(passes, options.reuseInPlace);
        passes.addNestedPass<func::FuncOp>(hostir::createAnalyzeMemoryPass());
      }));
  Operation &host = module->getBody()->front();
  return MemoryFormulas{
      host.getAttrOfType<fusion::Size>(hostir::peakName).str(),
      host.getAttrOfType<fusion::Size>(hostir::floorName).str()};
}

Device &Function::device() const { return *state->getOptions().device; }

std::string Function::name() const {
  return state->getSource().getName().str();
}

size_t Function::numArguments() const {
  return getSource(*this).getNumArguments();
}

std::span<const size_t> Function::updatedArguments() const {
  return state->getUpdated();
}

std::string Function::ir() const { return toText(state->getSource()); }

std::vector<CompiledKernel> Function::kernels() const {
  return state->getKernels();
}

} // namespace fuser
