//===- Draft.cpp - The graph of a recipe ----------------------------------===//

#include "random/Draft.h"

namespace fuser::test {

Dims Dice::permutation(int64_t count) {
  Dims order;
  for (int64_t i = 0; i < count; ++i)
    order.insert(order.begin() + below(i + 1), i);
  return order;
}

DType Dice::dtype() {
  return oneIn(2) ? pick(allTypes)
                  : pick({DType::F32, DType::BF16, DType::I32});
}

Dims evaluate(const Shape &shape, const SymbolValues &symbols) {
  Dims sizes;
  for (Extent size : shape)
    sizes.push_back(size.evaluate(symbols).value());
  return sizes;
}

Draft::Draft(const Recipe &recipe) : recipe(recipe) {
  for (const char *name : symbolNames)
    symbols.push_back(graph.symbol(name));
}

const Term &Draft::build(size_t position) {
  if (auto built = terms.find(position); built != terms.end())
    return built->second;
  const Step &step = recipe.steps[position];
  Building outer = std::exchange(current, {&step, Dice(step.seed)});
  Expr value = getStepKinds()[step.kind].build(*this);
  limit(value.shape());
  current.result.expr =
      recipe.budgetSeed && step.kind != 0 && step.seed % 4 != 0 ? cut(value)
                                                                : value;
  return terms[position] = std::exchange(current, std::move(outer)).result;
}

void Draft::undo() {
  terms.erase(recipe.steps.size() - 1);
  isValid = true;
}

std::vector<size_t> Draft::getBuiltSteps() const {
  std::vector<size_t> steps;
  for (const auto &[step, term] : terms)
    steps.insert(steps.begin(), step);
  return steps;
}

Expr Draft::moved() {
  const Term &term = build(step().operands[0]);
  result().tolerance = term.tolerance;
  result().looseZeros |= term.looseZeros;
  return term.expr;
}

Expr Draft::exact(size_t operand) {
  const Term &term = build(step().operands[operand]);
  isValid &= !term.tolerance;
  result().looseZeros |= term.looseZeros;
  return term.expr;
}

/// Pairs dimensions of equal size, reduces the others away, and broadcasts.
Expr Draft::exact(size_t operand, const Shape &shape) {
  Expr x = exact(operand);
  if (x.shape() == shape && !dice().oneIn(8))
    return x;
  Dims reduced, targets;
  for (Extent size : x.shape()) {
    int64_t dim = std::ssize(reduced) + std::ssize(targets);
    Dims candidates = dice().permutation(std::ssize(shape));
    auto found = std::ranges::find_if(candidates, [&](int64_t target) {
      return shape[target] == size && !std::ranges::count(targets, target);
    });
    if (found == candidates.end())
      reduced.push_back(dim);
    else
      targets.push_back(*found);
  }
  if (!reduced.empty()) {
    x = amax(x, reduced);
    result().looseZeros = true;
  }
  if (!std::ranges::is_sorted(targets)) {
    Dims order(targets.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, {}, [&](int64_t dim) { return targets[dim]; });
    x = transpose(x, order);
    std::ranges::sort(targets);
  }
  return x.shape() == shape ? x : broadcast(x, shape, targets);
}

Expr Draft::exact(size_t operand, const Shape &shape, DType dtype) {
  return cast(exact(operand, shape), dtype);
}

Expr Draft::addTensor(const Shape &shape, DType dtype,
                      std::optional<Extent> bound) {
  limit(shape);
  Expr x = graph.input(use(shape), dtype);
  arguments.push_back({Argument::Tensor, x, bound, dice().next()});
  return x;
}

Expr Draft::addScalar(DType dtype) {
  Expr x = graph.scalarInput(dtype);
  arguments.push_back({Argument::Scalar, x, {}, dice().next()});
  return x;
}

void Draft::limit(const Shape &shape, int64_t elements) {
  for (const SymbolValues &call : recipe.calls) {
    // An empty dimension excuses nothing, since a reduction may drop it.
    double count = 1;
    for (int64_t size : evaluate(shape, call))
      count *= static_cast<double>(std::max<int64_t>(size, 1));
    isValid &= count <= static_cast<double>(elements) && shape.size() <= 7;
  }
}

Shape Draft::use(const Shape &shape) {
  used.insert(used.end(), shape.begin(), shape.end());
  return shape;
}

/// Prefers an argument that the graph reads.
void Draft::addUpdate(const Expr &value) {
  auto fits = [&](const Argument &argument) {
    return argument.kind == Argument::Tensor && !argument.isUpdated &&
           !argument.size && argument.expr.shape() == value.shape() &&
           argument.expr.dtype() == value.dtype();
  };
  if (std::ranges::none_of(arguments, fits))
    addTensor(value.shape(), value.dtype());
  Argument &target = *std::ranges::find_if(arguments, fits);
  target.isUpdated = true;
  updated.push_back(&target - arguments.data());
  graph.update(target.expr, value);
}

void Draft::finish() {
  for (auto [step, form] : recipe.outputs)
    build(step);
  for (auto [step, form] : recipe.outputs) {
    const Expr &value = build(step).expr;
    Dice dice(recipe.steps[step].seed);
    if (form == Output::Preallocated)
      use(value.shape());
    if (form == Output::Updating)
      addUpdate(value);
    else if (form == Output::Ordered && value.rank() == 0)
      graph.output(item(value));
    else
      graph.output(value, form == Output::Ordered
                              ? dice.permutation(value.rank())
                              : Dims());
  }

  for (Extent symbol : symbols) {
    // A size that has the symbol has no value without it.
    SymbolValues others;
    for (const char *name : symbolNames)
      others[name] = 1000;
    others.erase(symbol.str());
    bool isUsed = std::ranges::any_of(
        used, [&](Extent size) { return !size.evaluate(others); });
    bool isBound =
        std::ranges::any_of(arguments, [&](const Argument &argument) {
          return std::ranges::count(argument.expr.shape(), symbol) != 0;
        });
    if (isUsed && !isBound)
      arguments.push_back({Argument::Size, graph.sizeInput(symbol), symbol});
  }
}

} // namespace fuser::test
