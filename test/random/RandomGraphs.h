//===- RandomGraphs.h - Seeded graphs that test the compiler ----*- C++ -*-===//
//
// A seed gives a recipe: steps that each add a few ops to a graph, and the
// sizes and layouts to call it with. A step adapts its operands to what it
// needs, so a recipe stays meaningful as the shrinker takes steps out.
//
// The comparison with the interpreter is bit for bit wherever it can be. Sums
// and products take small integers, which are exact in any order. An inexact
// function has a tolerance of its own, and its value is only moved afterwards.
//
//===----------------------------------------------------------------------===//

#ifndef FUSER_TEST_RANDOM_RANDOMGRAPHS_H
#define FUSER_TEST_RANDOM_RANDOMGRAPHS_H

#include "fuser/Fuser.h"

namespace fuser::test {

using SymbolValues = std::map<std::string, int64_t>;

struct Step {
  /// A position in `getStepKinds()`. Kind 0 is an input.
  size_t kind = 0;
  /// Earlier steps. A step uses as many as it needs.
  std::array<size_t, 3> operands = {};
  /// Decides the step's other choices.
  uint64_t seed = 0;
  /// The type of its value when it was generated. A source makes this type.
  Shape shape;
  DType dtype = DType::F32;

  bool operator==(const Step &) const = default;
};

struct Output {
  /// An ordered result states its layout, or is a scalar if its rank is 0.
  enum Form : uint8_t { Plain, Ordered, Updating, Preallocated };

  size_t step;
  Form form = Plain;

  bool operator==(const Output &) const = default;
};

struct Recipe {
  std::vector<Step> steps;
  std::vector<Output> outputs;
  /// The function is called once for each.
  std::vector<SymbolValues> calls;
  uint64_t dataSeed = 0;
  /// 0 gives dense, aligned and separate arguments.
  uint64_t layoutSeed = 0;
  uint64_t scheduleSeed = 0;
  /// Unless 0, most steps end in a cut, and each call is repeated under
  /// budgets.
  uint64_t budgetSeed = 0;
  /// Whether the calls go to a file that was saved for the first of them.
  bool isSaved = false;

  bool operator==(const Recipe &) const = default;
};

enum class Focus : uint8_t {
  Kernels,
  /// The graph is longer and keeps values for later, as a training step does.
  Budgets,
  Saving,
};

Recipe generate(uint64_t seed, Focus focus = Focus::Kernels);

struct Outcome {
  /// An invalid recipe has no sound comparison, or no valid graph.
  enum Verdict : uint8_t { Agrees, Disagrees, Invalid };

  Verdict verdict = Agrees;
  /// What went wrong, and with which arguments.
  std::string message;
  std::string ir;
};

/// Changes the IR that is compiled, but not the IR that is interpreted.
using Fault = std::function<void(std::string &ir)>;

Outcome run(const Recipe &recipe, Device &device, const Fault &fault = {});

/// Simplifies a recipe for as long as it `fails`.
Recipe shrink(Recipe recipe, const std::function<bool(const Recipe &)> &fails);

/// Runs the seed's recipe. A failure is shrunk, and the error holds its IR.
Status checkSeed(uint64_t seed, Device &device, Focus focus = Focus::Kernels);

} // namespace fuser::test

#endif // FUSER_TEST_RANDOM_RANDOMGRAPHS_H
