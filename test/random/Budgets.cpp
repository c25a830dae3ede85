//===- Budgets.cpp - A budget changes no bit, and is kept -----------------===//

#include "random/Trial.h"

namespace fuser::test {
namespace {

/// The minimum that an error names, if it is about a budget.
std::optional<size_t> findMinimum(const Error &error) {
  constexpr std::string_view words = "below the minimum of ";
  size_t at = error.message.find(words);
  if (at == std::string::npos)
    return std::nullopt;
  return std::stoul(error.message.substr(at + words.size()));
}

} // namespace

Status checkBudgets(const Recipe &recipe, Draft &draft,
                    const SymbolValues &symbols, const Function &compiled) {
  Device &device = compiled.device();
  Dice dice(recipe.budgetSeed);
  size_t granularity = dice.pick<size_t>({1, 512}), used = 0;
  auto call = [&](const std::optional<Budget> &budget) {
    CountingAllocator allocator(device.allocator(), granularity);
    auto results =
        Trial(recipe, draft, symbols, device).call(compiled, allocator, budget);
    used = allocator.counts().peakBytes;
    return results;
  };
  Result<std::vector<Bytes>> expected = call(std::nullopt);
  // The interpreter has agreed that an index is out of range.
  if (!expected)
    return expected.error().kind == ErrorKind::IndexOutOfRange
               ? Status()
               : expected.error();
  // With a budget there is no arena.
  FUSER_CHECK(call(Budget{SIZE_MAX}));
  size_t peak = used;

  // Each phase names its own minimum.
  size_t floor = 0;
  for (Result<std::vector<Bytes>> results; !(results = call(Budget{floor}));) {
    std::optional<size_t> minimum = findMinimum(results.error());
    if (minimum <= floor)
      return results.error();
    floor = minimum.value_or(0);
  }
  if (floor > 0)
    if (auto below = call(Budget{floor - 1});
        below || findMinimum(below.error()) != floor)
      return makeError(ErrorKind::Internal, "one byte below the floor of ",
                       floor, " was not refused");

  for (int round = 0; round < 4 && floor < peak; ++round) {
    Budget budget{floor + (round == 0 ? 0 : dice.next() % (peak - floor + 1)),
                  !dice.oneIn(4), !dice.oneIn(4)};
    budget.costs.linkBytesPerSecond = dice.pick({1e3, 50e9, 1e15});
    setEmulatorSeed(dice.oneIn(2) ? 0 : dice.next());
    Result<std::vector<Bytes>> actual = call(budget);
    setEmulatorSeed(0);
    std::string problem = !actual ? actual.error().message
                          : used > budget.bytes
                              ? "the call held " + std::to_string(used)
                          : *actual != *expected ? "the results changed"
                                                 : "";
    if (!problem.empty())
      return makeError(ErrorKind::Internal, "under a budget of ", budget.bytes,
                       " from a floor of ", floor, ", ", problem);
  }
  return {};
}

} // namespace fuser::test
