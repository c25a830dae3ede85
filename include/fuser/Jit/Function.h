//===- Function.h - Compile once, call with any shapes ----------*- C++ -*-===//
//
//   Function norm = Function::fromFile("rms_norm.mlir").value();
//   Values results = norm(x, weight, 1e-6).value();
//
//===----------------------------------------------------------------------===//

#ifndef FUSER_JIT_FUNCTION_H
#define FUSER_JIT_FUNCTION_H

#include "fuser/Jit/Devices.h"
#include "fuser/Runtime/CallOptions.h"

#include <filesystem>
#include <map>

namespace fuser {

/// Receives the name of a pass, and the IR that it left.
using StageObserver =
    std::function<void(std::string_view pass, std::string_view ir)>;

struct CompileOptions {
  /// Null means `defaultDevice()`.
  Device *device = nullptr;
  /// The function to compile, if the IR has several public ones.
  std::string entry;
  /// The implementations of `fusion.call` ops, by name.
  ExternalFunctions externals;
  /// Whether a kernel may write over a temporary or a donated argument that it
  /// is the last to read.
  bool reuseInPlace = true;
  /// Whether matrix products may round f32 operands to TF32.
  bool allowTF32 = false;
  /// Verifies the IR after each pass, as `FUSER_VERIFY=1` in the environment
  /// does. The input is always verified.
  bool verifyPasses = false;
  /// For tests. Unless 0, picks each schedule at random among the valid ones.
  uint64_t scheduleSeed = 0;
  /// Runs after each pass, on the thread whose call needed the compilation.
  /// Kernels then compile one by one, and never come from the disk.
  StageObserver onStage;
  /// Runs between the kernels that a call compiles, on that call's thread. An
  /// error ends the call, and what has compiled so far is kept.
  std::function<Status()> checkInterrupt;
};

/// `MemoryNeeds` as expressions in the symbols, for dense row-major arguments.
/// They leave out workspaces, and the rounding of the allocator.
struct MemoryFormulas {
  std::string peak, floor;
};

/// One variant of a segment.
struct CompiledKernel {
  std::string name;
  std::string schedule;
  /// The sizes and alignments for which it is used; `[]` for all.
  std::string guards;
  /// The scheduled segment, in the Fusion dialect.
  std::string ir;

  /// The PTX that a GPU of that compute capability is given.
  Result<std::string> ptx(int computeCapability = 90) const;
};

struct SaveOptions {
  /// Arguments for whose sizes and alignments the file has variants, beside a
  /// general one for all others. Their elements are not read. The first sets
  /// the layouts.
  std::vector<Values> examples;
  /// The device to compile for, if not the function's own. `DeviceInfo{}` is an
  /// H100.
  std::optional<DeviceInfo> target;
};

/// A program for one device. It compiles what a call needs during that call,
/// and keeps it. Copies share all of that, and threads may call at once.
class Function {
public:
  class Impl;
  explicit Function(std::shared_ptr<Impl> impl) : state(std::move(impl)) {}

  /// Parse and verify Fusion IR. Messages call the text `sourceName`.
  static Result<Function> fromText(std::string_view ir,
                                   CompileOptions options = {},
                                   std::string_view sourceName = "<text>");
  static Result<Function> fromFile(const std::filesystem::path &path,
                                   CompileOptions options = {});

  /// Queues the work on the stream, and returns one value for each result.
  /// Only a scalar that is read from a tensor makes it wait. At a
  /// `fusion.suspend` it returns that op's operands instead, and a `Ticket`.
  ///
  /// If the arguments or the budget are refused, the list stays as it was.
  /// Without a budget, each argument is let go after its last use. The
  /// results come in the same list, so a loop that passes it on again allocates
  /// nothing on the heap.
  Result<Values> call(Values &&arguments,
                      const CallOptions &options = {}) const;
  Result<Values> call(const Values &arguments,
                      const CallOptions &options = {}) const {
    return call(Values(arguments), options);
  }

  template <std::convertible_to<Value>... Ts>
  Result<Values> operator()(Ts &&...arguments) const {
    return call(makeValues(std::forward<Ts>(arguments)...));
  }

  /// What a call would need. Nothing runs, and each offer to donate counts as
  /// accepted. With a budget it plans as the call would if it had the host pool
  /// to itself, and fails where that would.
  Result<MemoryNeeds> memoryNeeds(const Values &arguments,
                                  const CallOptions &options = {}) const;
  /// The same, for aligned arguments in the layouts that the function states.
  Result<MemoryNeeds> memoryNeedsAt(const std::map<std::string, int64_t> &sizes,
                                    const CallOptions &options = {}) const;
  Result<MemoryFormulas> memoryFormulas() const;

  /// Writes a file that `SavedFunction` runs without the compiler.
  Status save(const std::filesystem::path &path,
              const SaveOptions &options = {}) const;

  Device &device() const;
  std::string name() const;
  size_t numArguments() const;
  /// The positions of the arguments that it updates in place.
  std::span<const size_t> updatedArguments() const;
  /// The program as it was given, before any pass.
  std::string ir() const;
  /// The variants that calls have needed so far.
  std::vector<CompiledKernel> kernels() const;

  Impl &impl() const { return *state; }

private:
  std::shared_ptr<Impl> state;
};

/// Copies between tensors of one type and the same sizes, with any strides.
Status copyTensor(const Tensor &target, const Tensor &source,
                  const CallContext &context);

} // namespace fuser

#endif // FUSER_JIT_FUNCTION_H
