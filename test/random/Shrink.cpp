//===- Shrink.cpp - Makes a failing recipe small --------------------------===//
//
// Tries each simplification in turn, keeps those after which the recipe still
// fails, and starts again until none is kept. Only the steps that an output
// needs are built, so cutting one off removes all that fed it.
//
//===----------------------------------------------------------------------===//

#include "random/Draft.h"

namespace fuser::test {
namespace {

class Shrinker {
public:
  Shrinker(Recipe recipe, const std::function<bool(const Recipe &)> &fails)
      : best(std::move(recipe)), fails(fails) {}

  Recipe run() {
    do {
      shrinkCalls();
      shrinkOutputs();
      shrinkSteps();
    } while (std::exchange(hasChanged, false));
    return best;
  }

private:
  bool attempt(const std::function<void(Recipe &)> &change) {
    Recipe candidate = best;
    change(candidate);
    if (candidate == best || !fails(candidate))
      return false;
    best = std::move(candidate);
    return hasChanged = true;
  }

  template <typename T>
  void dropEach(std::vector<T> Recipe::*list) {
    for (size_t i = (best.*list).size(); i-- > 0 && (best.*list).size() > 1;)
      attempt([&](Recipe &r) { (r.*list).erase((r.*list).begin() + i); });
  }

  /// The steps that the graph needs, last first.
  std::vector<size_t> findLive() const {
    Draft draft(best);
    draft.finish();
    return draft.getBuiltSteps();
  }

  void shrinkCalls();
  void shrinkOutputs();
  void shrinkSteps();

  Recipe best;
  const std::function<bool(const Recipe &)> &fails;
  bool hasChanged = false;
};

void Shrinker::shrinkCalls() {
  dropEach(&Recipe::calls);
  attempt([](Recipe &r) { r.scheduleSeed = 0; });
  attempt([](Recipe &r) { r.layoutSeed = 0; });
  for (const char *name : symbolNames) {
    int64_t size = best.calls.back().at(name);
    for (int64_t smaller : Dims{1, 2, 8, size / 2})
      if (smaller < size &&
          attempt([&](Recipe &r) { r.calls.back()[name] = smaller; }))
        break;
  }
}

void Shrinker::shrinkOutputs() {
  dropEach(&Recipe::outputs);
  for (size_t i = 0; i < best.outputs.size(); ++i) {
    attempt([&](Recipe &r) { r.outputs[i].form = Output::Plain; });
    for (size_t step : findLive())
      if (step < best.outputs[i].step)
        attempt([&](Recipe &r) { r.outputs[i].step = step; });
  }
}

void Shrinker::shrinkSteps() {
  for (size_t step : findLive()) {
    if (!std::ranges::count(findLive(), step) ||
        attempt([&](Recipe &r) { r.steps[step].kind = 0; }) ||
        best.steps[step].kind == 0)
      continue;
    attempt([&](Recipe &r) {
      for (Step &user : r.steps)
        std::ranges::replace(user.operands, step, best.steps[step].operands[0]);
    });
  }
}

} // namespace

Recipe shrink(Recipe recipe, const std::function<bool(const Recipe &)> &fails) {
  return Shrinker(std::move(recipe), fails).run();
}

Status checkSeed(uint64_t seed, Device &device, Focus focus) {
  Recipe recipe = generate(seed, focus);
  Outcome outcome = run(recipe, device);
  if (outcome.verdict == Outcome::Agrees)
    return {};
  Outcome::Verdict verdict = outcome.verdict;
  shrink(recipe, [&](const Recipe &candidate) {
    Outcome smaller = run(candidate, device);
    if (smaller.verdict != verdict)
      return false;
    outcome = std::move(smaller);
    return true;
  });
  return makeError(ErrorKind::Internal, "seed ", seed,
                   verdict == Outcome::Invalid ? " is invalid: " : ": ",
                   outcome.message, "\n", outcome.ir);
}

} // namespace fuser::test
