//===- Trial.h - One call of a recipe's graph -------------------*- C++ -*-===//

#ifndef FUSER_TEST_RANDOM_TRIAL_H
#define FUSER_TEST_RANDOM_TRIAL_H

#include "random/Draft.h"

namespace fuser::test {

using Bytes = std::vector<std::byte>;

/// The tensors of one call.
class Memory {
public:
  Memory(Device &device, const Recipe &recipe)
      : device(device), recipe(recipe) {}

  Tensor make(DType dtype, const Dims &sizes, uint64_t seed, bool isWritten,
              std::optional<int64_t> bound = {});
  Status checkUntouched() const;

  /// Describes the tensors, in the order they were made.
  std::ostringstream log;

private:
  struct Block {
    Tensor elements;
    Bytes initial;
    bool isShareable;
    std::optional<Tensor> written;
  };

  Device &device;
  const Recipe &recipe;
  std::vector<Block> blocks;
};

using Caller = std::function<Result<Values>(Values &&, const CallOptions &)>;

inline Caller callDirectly(const Function &function) {
  return [function](Values &&arguments, const CallOptions &options) {
    return function.call(std::move(arguments), options);
  };
}

/// One call of the compiled function.
class Trial {
public:
  Trial(const Recipe &recipe, Draft &draft, const SymbolValues &symbols,
        Device &device)
      : memory(device, recipe), recipe(recipe), draft(draft), symbols(symbols) {
  }

  /// Calls it beside the interpreter.
  Outcome::Verdict run(const Function &reference, const Caller &compiled);

  /// Calls it once, and returns the bytes of its results. The call and the
  /// donated arguments get their memory from `allocator`.
  Result<std::vector<Bytes>> call(const Function &compiled,
                                  Allocator &allocator,
                                  const std::optional<Budget> &budget);

  Memory memory;
  Status status;

private:
  void makeArguments();
  void makeOptions();
  Result<Values> callToEnd(const Caller &compiled);
  Status compareResults(const Values &actual, const Values &expected);

  const Recipe &recipe;
  Draft &draft;
  const SymbolValues &symbols;
  Values arguments;
  CallOptions options;
  /// For each result, the tensor of the caller's that it must end up in.
  Values homes;
};

/// Calls under budgets from the floor to the peak, and below the floor.
Status checkBudgets(const Recipe &recipe, Draft &draft,
                    const SymbolValues &symbols, const Function &compiled);

} // namespace fuser::test

#endif // FUSER_TEST_RANDOM_TRIAL_H
