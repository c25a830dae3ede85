//===- Draft.h - The graph of a recipe --------------------------*- C++ -*-===//

#ifndef FUSER_TEST_RANDOM_DRAFT_H
#define FUSER_TEST_RANDOM_DRAFT_H

#include "random/Elements.h"
#include "random/RandomGraphs.h"

#include <algorithm>
#include <numeric>
#include <random>

namespace fuser::test {

/// Makes the same choices with every standard library.
class Dice {
public:
  explicit Dice(uint64_t seed) : engine(seed) {}

  uint64_t next() { return engine(); }
  int64_t below(int64_t bound) { return static_cast<int64_t>(next() % bound); }
  bool oneIn(int64_t odds) { return below(odds) == 0; }

  template <typename Range>
  auto pick(const Range &range) {
    return std::begin(range)[below(std::ssize(range))];
  }
  template <typename T>
  T pick(std::initializer_list<T> list) {
    return pick(std::span(list));
  }
  Dims permutation(int64_t count);
  /// Favours the types that models use.
  DType dtype();

private:
  std::mt19937_64 engine;
};

/// The symbols of every graph. A call's result may bind the last.
inline constexpr std::array<const char *, 4> symbolNames{"a", "b", "c", "k"};

struct Argument {
  enum Kind : uint8_t { Tensor, Scalar, Size };

  Kind kind;
  Expr expr;
  /// The value of a size, or the bound on a tensor of indices.
  std::optional<Extent> size;
  uint64_t seed = 0;
  bool isUpdated = false;
};

/// A value, and how far the compiled one may be from the interpreted one.
struct Term {
  Expr expr;
  /// Null if it is exact.
  std::function<Tolerance(const SymbolValues &)> tolerance;
  bool looseZeros = false;
};

/// Builds the steps of a recipe on demand.
class Draft {
public:
  explicit Draft(const Recipe &recipe);

  const Term &build(size_t step);
  /// Forgets the last step, and that it may have made the draft invalid.
  void undo();
  /// Adds the outputs, and the arguments that bind the remaining symbols.
  void finish();
  /// Last first.
  std::vector<size_t> getBuiltSteps() const;

  // For the steps.

  /// An operand whose elements are only moved, so that it may be inexact.
  Expr moved();
  Expr exact(size_t operand);
  /// The same, adapted to a shape or a type.
  Expr exact(size_t operand, const Shape &shape);
  Expr exact(size_t operand, const Shape &shape, DType dtype);
  Expr addTensor(const Shape &shape, DType dtype,
                 std::optional<Extent> bound = {});
  Expr addScalar(DType dtype);
  /// Marks the draft as invalid if some call makes this shape too large.
  void limit(const Shape &shape, int64_t elements = int64_t{1} << 18);
  /// Notes a shape whose symbols need values.
  Shape use(const Shape &shape);

  const Step &step() const { return *current.step; }
  Dice &dice() { return current.dice; }
  Term &result() { return current.result; }

  Graph graph;
  std::vector<Extent> symbols;
  std::vector<Argument> arguments;
  /// The argument that each updating output ends up in.
  std::vector<size_t> updated;
  /// The step whose value each suspension hands out.
  std::vector<size_t> handedOut;
  bool isValid = true;

private:
  void addUpdate(const Expr &value);

  struct Building {
    const Step *step = nullptr;
    Dice dice{0};
    Term result;
  };

  const Recipe &recipe;
  Building current;
  std::map<size_t, Term> terms;
  Shape used;
};

struct StepKind {
  Expr (*build)(Draft &draft);
  /// How often it is picked.
  int weight;
};
std::span<const StepKind> getStepKinds();
/// A kind that combines its first two operands.
size_t getArithmeticKind();

/// The functions that the graphs call, for the sizes that `symbols` holds at
/// the time.
ExternalFunctions getExternals(const SymbolValues &symbols);

Dims evaluate(const Shape &shape, const SymbolValues &symbols);

} // namespace fuser::test

#endif // FUSER_TEST_RANDOM_DRAFT_H
