//===- SavedFunction.h - A function from a file -----------------*- C++ -*-===//
//
//   SavedFunction norm = SavedFunction::load("norm.fuser", device).value();
//   Values results = norm(x, weight).value();
//
// This needs only the runtime library, which links no LLVM.
//
//===----------------------------------------------------------------------===//

#ifndef FUSER_RUNTIME_SAVEDFUNCTION_H
#define FUSER_RUNTIME_SAVEDFUNCTION_H

#include "fuser/Runtime/CallOptions.h"
#include "fuser/Runtime/Signature.h"

#include <filesystem>

namespace fuser {

/// Runs what `Function::save` wrote, for any sizes. Copies share the loaded
/// kernels, and threads may call at once.
class SavedFunction {
public:
  /// The file holds code, so it must come from a source that you trust.
  static Result<SavedFunction> load(const std::filesystem::path &path,
                                    Device &device,
                                    const ExternalFunctions &externals = {});

  /// As `Function::call`. An argument with other strides than the saved ones is
  /// first copied, as is one that overlaps an updated one. It takes no
  /// outputs, and declines donations.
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

  Device &device() const;
  const std::string &name() const;
  std::span<const Port> arguments() const;
  /// The positions of the arguments that it updates in place.
  std::span<const size_t> updatedArguments() const;

private:
  class Impl;
  explicit SavedFunction(std::shared_ptr<const Impl> impl)
      : impl(std::move(impl)) {}

  std::shared_ptr<const Impl> impl;
};

} // namespace fuser

#endif // FUSER_RUNTIME_SAVEDFUNCTION_H
