//===- Generate.cpp - From a seed to a recipe -----------------------------===//
//
// 1. Pick three axes, each static or symbolic, and their sizes in each call.
// 2. Propose steps, mostly on recent values, and keep those that are valid.
// 3. Return each value that no step has taken, and some of the others.
//
//===----------------------------------------------------------------------===//

#include "random/Draft.h"

namespace fuser::test {
namespace {

int64_t pickSmallSize(Dice &dice) {
  if (dice.oneIn(16))
    return 0;
  return dice.pick({1, 1, 2, 3, 4, 5, 7, 8, 8, 13, 16, 24, 31, 32, 64});
}

int64_t pickLargeSize(Dice &dice) {
  if (dice.oneIn(4))
    return dice.pick({4099, 8192, 12288, 20011, 32768, 50257});
  return dice.pick({96, 127, 128, 256, 257, 577, 768, 1024, 1031, 2048, 4096});
}

class Generator {
public:
  explicit Generator(uint64_t seed) : dice(seed), draft(recipe) {}
  Recipe run(Focus focus);

private:
  void pickSizes();
  Shape pickShape(const Shape &like);
  size_t pickKind();
  size_t pickRecent();
  bool tryStep(const Step &step);
  void addStep();
  void addBackwardSteps();

  Dice dice;
  Recipe recipe;
  Draft draft;
  Shape axes;
  std::vector<bool> isTaken;
};

void Generator::pickSizes() {
  constexpr int64_t capacity = 1 << 16;
  // A static axis keeps its size from the first call.
  const std::array isStatic{dice.oneIn(3), dice.oneIn(3), dice.oneIn(3)};
  Dims sizes(3, 1);
  for (int64_t calls = dice.below(2) + 2; calls > 0; --calls) {
    auto isFree = [&](int64_t axis) {
      return !isStatic[axis] || recipe.calls.empty();
    };
    for (int64_t axis : {0, 1, 2})
      sizes[axis] = isFree(axis) ? 1 : sizes[axis];
    bool wantsLarge = dice.oneIn(3);
    for (int64_t axis : dice.permutation(3)) {
      if (!isFree(axis))
        continue;
      int64_t room = capacity;
      for (int64_t size : sizes)
        room /= std::max<int64_t>(size, 1);
      bool isLarge = std::exchange(wantsLarge, false);
      sizes[axis] =
          std::min(isLarge ? pickLargeSize(dice) : pickSmallSize(dice), room);
    }
    SymbolValues &call = recipe.calls.emplace_back();
    for (size_t i = 0; i < symbolNames.size(); ++i)
      call[symbolNames[i]] = i < sizes.size() ? sizes[i] : pickSmallSize(dice);
  }
  for (int64_t axis : {0, 1, 2}) {
    Extent symbol = draft.symbols[axis];
    axes.push_back(isStatic[axis]  ? sizes[axis]
                   : dice.oneIn(6) ? 2 * symbol + dice.below(2)
                                   : symbol);
  }
}

/// Leaves out some dimensions.
Shape Generator::pickShape(const Shape &like) {
  Shape shape = like;
  if (dice.oneIn(2))
    std::erase_if(shape, [&](Extent) { return dice.oneIn(3); });
  return shape;
}

size_t Generator::pickKind() {
  while (true) {
    size_t kind = dice.below(std::ssize(getStepKinds()));
    if (dice.below(16) < getStepKinds()[kind].weight)
      return kind;
  }
}

size_t Generator::pickRecent() {
  auto count = std::ssize(recipe.steps);
  return count - 1 -
         dice.below(dice.oneIn(3) ? count : std::min<int64_t>(count, 2));
}

bool Generator::tryStep(const Step &step) {
  recipe.steps.push_back(step);
  Expr value = draft.build(recipe.steps.size() - 1).expr;
  if (!draft.isValid) {
    draft.undo();
    recipe.steps.pop_back();
    return false;
  }
  // Its type is the same if it is built again.
  recipe.steps.back().shape = value.shape();
  recipe.steps.back().dtype = value.dtype();
  isTaken.push_back(false);
  return true;
}

void Generator::addStep() {
  size_t first = pickRecent();
  Step step{pickKind(),
            {first, pickRecent(), pickRecent()},
            dice.next(),
            recipe.steps[first].shape,
            recipe.steps[first].dtype};
  if (dice.oneIn(3) && tryStep({.seed = dice.next(),
                                .shape = pickShape(step.shape),
                                .dtype = step.dtype})) {
    step.operands[1] = recipe.steps.size() - 1;
    isTaken.back() = true;
  }
  if (tryStep(step))
    isTaken[first] = true;
}

/// Combines the last value with earlier ones, from the latest back.
void Generator::addBackwardSteps() {
  for (size_t saved = recipe.steps.size() - 1; saved-- > 0;) {
    size_t last = recipe.steps.size() - 1;
    if (!dice.oneIn(4) && tryStep({getArithmeticKind(),
                                   {last, saved, saved},
                                   dice.next(),
                                   recipe.steps[last].shape,
                                   recipe.steps[last].dtype}))
      isTaken[last] = isTaken[saved] = true;
  }
}

Recipe Generator::run(Focus focus) {
  bool forBudgets = focus == Focus::Budgets;
  pickSizes();
  while (!tryStep(
      {.seed = dice.next(), .shape = pickShape(axes), .dtype = dice.dtype()}))
    ;
  for (int64_t count =
           dice.below(dice.oneIn(5) ? 24 : 8) + (forBudgets ? 6 : 2);
       count > 0; --count)
    addStep();
  if (forBudgets)
    addBackwardSteps();

  using enum Output::Form;
  for (size_t step = recipe.steps.size(); step-- > 0;)
    if (!isTaken[step] || dice.oneIn(12))
      recipe.outputs.push_back(
          {step, dice.pick({Plain, Plain, Plain, Ordered, Updating, Updating,
                            Preallocated})});
  // A saved function takes no outputs, and no update that a ticket would
  // finish.
  recipe.isSaved = focus == Focus::Saving;
  for (Output &output : recipe.outputs)
    if (recipe.isSaved &&
        (output.form == Preallocated ||
         (output.form == Updating && !draft.handedOut.empty())))
      output.form = Plain;
  recipe.dataSeed = dice.next();
  recipe.layoutSeed = dice.oneIn(3) ? 0 : dice.next();
  recipe.scheduleSeed = dice.oneIn(2) ? 0 : dice.next();
  recipe.budgetSeed = forBudgets ? dice.next() : 0;
  return recipe;
}

} // namespace

Recipe generate(uint64_t seed, Focus focus) {
  return Generator(seed).run(focus);
}

} // namespace fuser::test
