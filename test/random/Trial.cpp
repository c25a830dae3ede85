//===- Trial.cpp - One call of a recipe's graph ---------------------------===//
//
// Each tensor is a view into a block of random elements, which it may share
// with others. After a call the results must agree with the interpreter's, and
// every element that the call was not meant to write must be unchanged.
//
//===----------------------------------------------------------------------===//

#include "random/Trial.h"

#include <cmath>
#include <cstring>

namespace fuser::test {
namespace {

double makeNumber(Dice &dice, DType dtype) {
  if (dtype == DType::Bool)
    return static_cast<double>(dice.below(2));
  if (!isFloat(dtype))
    return static_cast<double>(dice.below(24) - (dtype == DType::U8 ? 0 : 8));
  return std::ldexp(static_cast<double>(dice.next() >> 11), -49) - 8;
}

/// With a bound, integers below it.
Bytes makeElements(Dice &dice, DType dtype, int64_t count,
                   std::optional<int64_t> bound) {
  std::vector<double> edges = getEdgeValues(dtype);
  bool hasEdges = dice.oneIn(4), hasTies = dice.oneIn(4);
  size_t width = sizeOf(dtype);
  Bytes bytes(count * width);
  for (size_t offset = 0; offset < bytes.size(); offset += width) {
    double value = makeNumber(dice, dtype);
    if (bound)
      value = static_cast<double>(dice.below(std::max<int64_t>(*bound, 1)));
    else if (hasEdges && dice.oneIn(16))
      value = dice.pick(edges);
    storeElement(dtype, hasTies ? std::round(value) : value, &bytes[offset]);
  }
  return bytes;
}

Value makeScalar(Dice &dice, DType dtype) {
  if (dtype == DType::Bool)
    return dice.oneIn(2);
  if (dtype == DType::F64)
    return dice.oneIn(4) ? dice.pick(getEdgeValues(dtype))
                         : makeNumber(dice, dtype);
  return static_cast<int64_t>(dice.next()) >> dice.pick({0, 60});
}

/// Packs the axes in some order, with gaps, reversals and repetitions.
Layout makeLayout(Dice &dice, DType dtype, const Dims &sizes, bool isWritten) {
  Layout layout = Layout::dense(dtype, sizes);
  Dims order = dice.permutation(std::ssize(sizes));
  if (dice.oneIn(2))
    std::ranges::sort(order, std::greater());
  bool isDense = dice.oneIn(2);
  int64_t stride = 1;
  for (int64_t axis : order) {
    int64_t twist = isDense ? -1 : dice.below(8);
    stride += twist == 0 ? 1 : twist == 1 ? 8 * (stride > 1) : 0;
    bool repeats = twist == 2 && !isWritten;
    layout.strides[axis] = repeats ? 0 : twist == 3 ? -stride : stride;
    stride *= repeats ? 1 : std::max<int64_t>(sizes[axis], 1);
  }
  return layout;
}

} // namespace

Tensor Memory::make(DType dtype, const Dims &sizes, uint64_t seed,
                    bool isWritten, std::optional<int64_t> bound) {
  // The choices do not depend on the sizes, so calls often share a program.
  Dice dice(seed ^ recipe.layoutSeed);
  bool varies = recipe.layoutSeed != 0;
  Layout layout = varies ? makeLayout(dice, dtype, sizes, isWritten)
                         : Layout::dense(dtype, sizes);
  auto width = static_cast<int64_t>(sizeOf(dtype));
  auto [begin, end] = layout.footprint();
  int64_t offset =
      (varies && dice.oneIn(3) ? dice.below(8) : 0) - begin / width;
  int64_t count = offset + end / width;

  auto block = blocks.end();
  if (varies && !bound && dice.oneIn(isWritten ? 2 : 3))
    block = std::ranges::find_if(blocks, [&](const Block &other) {
      return other.isShareable && other.elements.dtype() == dtype &&
             other.elements.sizes()[0] >= count &&
             !(isWritten && other.written);
    });
  if (block == blocks.end()) {
    Dice data(seed ^ recipe.dataSeed);
    Layout flat = Layout::dense(dtype, {count + (varies ? 8 : 0)});
    Bytes bytes = makeElements(data, dtype, flat.elements(), bound);
    block = blocks.insert(
        block, {Tensor::fromBytes(device, flat, bytes).value(), bytes, !bound});
  }
  Tensor view = block->elements.view(sizes, layout.strides, offset).value();
  if (isWritten)
    block->written = view;
  log << "  " << dtype << " " << toString(sizes) << " with strides "
      << toString(layout.strides) << " at element " << offset << " of block "
      << block - blocks.begin() << (isWritten ? ", written\n" : "\n");
  return view;
}

Status Memory::checkUntouched() const {
  for (const Block &block : blocks) {
    Result<Bytes> now = block.elements.toBytes();
    FUSER_CHECK(now);
    if (const std::optional<Tensor> &view = block.written) {
      auto width = static_cast<int64_t>(sizeOf(view->dtype()));
      for (int64_t i = view->layout().elements(); i-- > 0;) {
        int64_t offset = view->data() - block.elements.data(), rest = i;
        for (size_t axis = 0; axis < view->sizes().size(); ++axis) {
          offset += rest % view->sizes()[axis] * view->strides()[axis] * width;
          rest /= view->sizes()[axis];
        }
        std::memcpy(&(*now)[offset], &block.initial[offset], width);
      }
    }
    if (*now != block.initial)
      return makeError(ErrorKind::Internal, "the call changed block ",
                       &block - blocks.data(), " outside its results");
  }
  return {};
}

void Trial::makeArguments() {
  for (const auto &[kind, expr, size, seed, isUpdated] : draft.arguments) {
    std::optional<int64_t> bound;
    if (size)
      bound = size->evaluate(symbols).value();
    Dice dice(seed ^ recipe.dataSeed);
    if (kind == Argument::Tensor)
      arguments.emplace_back(memory.make(expr.dtype(),
                                         evaluate(expr.shape(), symbols), seed,
                                         isUpdated, bound));
    else
      arguments.push_back(bound ? *bound : makeScalar(dice, expr.dtype()));
  }
}

void Trial::makeOptions() {
  auto updated = draft.updated.begin();
  for (auto [step, form] : recipe.outputs) {
    const Expr &value = draft.build(step).expr;
    Value &output = options.outputs.emplace_back();
    if (form == Output::Preallocated)
      output = memory.make(value.dtype(), evaluate(value.shape(), symbols),
                           ~recipe.steps[step].seed, /*isWritten=*/true);
    homes.push_back(form == Output::Updating ? arguments[*updated++] : output);
  }

  // A donated tensor is a copy, which nothing else refers to.
  Dice dice(recipe.layoutSeed);
  for (size_t i = 0; recipe.layoutSeed && i < arguments.size(); ++i) {
    const auto *tensor = arguments[i].getIf<Tensor>();
    if (!tensor || draft.arguments[i].isUpdated || !dice.oneIn(6))
      continue;
    arguments[i] =
        Tensor::fromBytes(tensor->device(),
                          Layout::dense(tensor->dtype(), tensor->sizes()),
                          tensor->toBytes().value(), {options.allocator})
            .value();
    options.donate.push_back(i);
    memory.log << "  argument " << i << " is a dense copy, and donated\n";
  }
}

Status Trial::compareResults(const Values &actual, const Values &expected) {
  size_t numHandedOut = draft.handedOut.size();
  for (size_t i = 0; i < expected.size(); ++i) {
    const Term &term =
        draft.build(i < numHandedOut ? draft.handedOut[i]
                                     : recipe.outputs[i - numHandedOut].step);
    Tolerance tolerance = term.tolerance
                              ? term.tolerance(symbols)
                              : Tolerance{.signedZeros = !term.looseZeros};
    for (const Value &value :
         {actual[i], i < numHandedOut ? Value() : homes[i - numHandedOut]})
      if (!value.isNone())
        if (Result<double> error = compare(value, expected[i], tolerance);
            !error)
          return makeError(ErrorKind::Internal, "result ", i, ": ",
                           error.error().message);
  }
  return memory.checkUntouched();
}

Outcome::Verdict Trial::run(const Function &reference, const Caller &compiled) {
  makeArguments();
  Status indexFault;
  Result<Values> expected = interpret(reference, arguments, &indexFault);
  if (!expected) {
    status = expected.error();
    return Outcome::Invalid;
  }
  makeOptions();
  Result<Values> actual = callToEnd(compiled);
  Status finished = reference.device().synchronize();

  // A bad index may go unreported, but no good one may be reported.
  auto isDue = [&](const Error &error) {
    return error.kind == ErrorKind::IndexOutOfRange && !indexFault;
  };
  if (!actual && !isDue(actual.error()))
    status = actual.error();
  else if (!finished && !isDue(finished.error()))
    status = finished;
  else if (actual)
    status = compareResults(*actual, *expected);
  return status ? Outcome::Agrees : Outcome::Disagrees;
}

/// Unlike `callThrough`, this can donate.
Result<Values> Trial::callToEnd(const Caller &compiled) {
  Result<Values> all = compiled(std::move(arguments), options);
  while (all && all->back().getIf<Ticket>()) {
    Result<Values> more = all->back().get<Ticket>().resume({});
    FUSER_CHECK(more);
    all->pop_back();
    all->insert(all->end(), more->begin(), more->end());
  }
  return all;
}

Result<std::vector<Bytes>> Trial::call(const Function &compiled,
                                       Allocator &allocator,
                                       const std::optional<Budget> &budget) {
  options = {.allocator = &allocator, .budget = budget, .replay = true};
  makeArguments();
  makeOptions();
  Result<Values> results = callToEnd(callDirectly(compiled));
  FUSER_CHECK(compiled.device().synchronize());
  FUSER_CHECK(results);
  FUSER_CHECK(memory.checkUntouched());
  std::vector<Bytes> bytes;
  for (const Value &result : *results) {
    const auto *tensor = result.getIf<Tensor>();
    std::string text = result.describe();
    std::span<const std::byte> spelled = std::as_bytes(std::span(text));
    bytes.push_back(tensor ? tensor->toBytes().value()
                           : Bytes(spelled.begin(), spelled.end()));
  }
  return bytes;
}

} // namespace fuser::test
