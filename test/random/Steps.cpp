//===- Steps.cpp - The ops that a step may add ----------------------------===//
//
// A step is valid for operands of any type and any sizes, 0 included.
//
//===----------------------------------------------------------------------===//

#include "random/Draft.h"

#include <cmath>

namespace fuser::test {
namespace {

using enum DType;

//===----------------------------------------------------------------------===//
// Helpers
//===----------------------------------------------------------------------===//

Extent countElements(const Shape &shape) {
  return std::accumulate(shape.begin(), shape.end(), Extent(1),
                         std::multiplies());
}

/// Gives a tensor of rank 0 a dimension.
Expr ranked(const Expr &x) { return x.rank() ? x : reshape(x, {1}); }

Expr asFloat(Draft &d, const Expr &x) {
  return isFloat(x.dtype()) ? x : cast(x, d.dice().pick({F16, BF16, F32, F64}));
}

Expr asNumber(const Expr &x) { return x.dtype() == Bool ? cast(x, I32) : x; }

/// Turns floats into integers from -3 to 3, whose sums are exact in f32.
Expr tame(const Expr &x) {
  return isFloat(x.dtype()) ? cast(rem(cast(x, I32), 4), x.dtype()) : x;
}

Expr pickNumber(Draft &d, DType dtype) {
  if (d.dice().oneIn(2))
    return d.dice().below(7) - 2;
  return d.dice().pick(getEdgeValues(dtype));
}

/// The last dimension as often as all others.
int64_t pickDim(Draft &d, const Expr &x) {
  return d.dice().oneIn(2) ? x.rank() - 1 : d.dice().below(x.rank());
}

Extent pickSize(Draft &d) {
  if (d.dice().oneIn(2))
    return d.use({d.symbols[d.dice().below(3)]}).front();
  return d.dice().pick({0, 1, 2, 3, 8, 17});
}

void setTolerance(Draft &d, const Tolerance &tolerance) {
  d.result().looseZeros |= !tolerance.signedZeros;
  if (tolerance.relative != 0)
    d.result().tolerance = [=](const SymbolValues &) { return tolerance; };
}

/// Any order of summing `terms` numbers of one sign errs by less than that many
/// units.
void setSumTolerance(Draft &d, DType dtype, Extent terms, double scale) {
  d.result().tolerance = [=](const SymbolValues &symbols) {
    auto units = static_cast<double>(terms.evaluate(symbols).value() + 32);
    return getUnitTolerance(dtype, units, scale);
  };
}

//===----------------------------------------------------------------------===//
// Sources
//===----------------------------------------------------------------------===//

Expr addInput(Draft &d) { return d.addTensor(d.step().shape, d.step().dtype); }

Expr addFill(Draft &d) {
  DType dtype = d.step().dtype;
  Expr value = d.dice().oneIn(2) ? pickNumber(d, dtype)
               : d.dice().oneIn(3)
                   ? Expr(pickSize(d))
                   : d.addScalar(d.dice().pick({F64, I64, Bool}));
  if (d.dice().oneIn(3))
    value = d.graph.scalar(value);
  return d.graph.full(d.use(d.step().shape), value, dtype);
}

Expr addIota(Draft &d) {
  Shape shape = d.step().shape.empty() ? Shape{5} : d.use(d.step().shape);
  return d.graph.iota(shape, d.dice().below(std::ssize(shape)),
                      d.step().dtype == Bool ? I64 : d.step().dtype);
}

Expr addRandom(Draft &d) {
  Shape shape = d.use(d.step().shape);
  DType dtype = isFloat(d.step().dtype) ? d.step().dtype : F32;
  Expr seed = d.dice().oneIn(2) ? d.addScalar(I64) : d.addTensor({}, I64);
  auto stream = static_cast<int64_t>(d.dice().next() >> d.dice().pick({1, 62}));
  if (!d.dice().oneIn(3))
    return d.graph.uniform(shape, dtype, seed, stream);
  setTolerance(d, getNormalTolerance(dtype));
  return d.graph.normal(shape, dtype, seed, stream);
}

//===----------------------------------------------------------------------===//
// Elements
//===----------------------------------------------------------------------===//

Expr applyMath(Draft &d, const MathOp &op, Accuracy accuracy) {
  Expr first = d.exact(0);
  DType dtype = first.dtype();
  while (!op.takes(dtype))
    dtype = d.dice().dtype();
  std::vector<Expr> operands{cast(first, dtype)};
  for (int i = 1; i < op.arity; ++i)
    operands.push_back(
        d.dice().oneIn(5)
            ? d.graph.full(first.shape(), pickNumber(d, dtype), dtype)
            : d.exact(i, first.shape(), dtype));
  if (isFloat(dtype)) {
    for (Expr &x : operands) {
      if (accuracy == Accuracy::Approx)
        x = fmin(abs(x) + 0.25, 4);
      else if (op.flags & MathOp::ReadsZeroSigns && d.result().looseZeros)
        x = x + 0.0;
    }
    if (op.name == "copysign")
      operands[1] = replaceNaNs(operands[1]);
  }
  setTolerance(d, op.getTolerance(dtype, accuracy));
  return elementwise(op.name, operands,
                     isFloat(dtype) ? accuracy : Accuracy::Full);
}

const MathOp &pickMathOp(Draft &d,
                         const std::function<bool(const MathOp &)> &fits) {
  while (true)
    if (const MathOp &op =
            getMathOps()[d.dice().below(std::ssize(getMathOps()))];
        fits(op))
      return op;
}

/// These keep the most bits of their operands, and so of earlier faults.
Expr addArithmetic(Draft &d) {
  std::string_view name = d.dice().pick({"add", "sub", "mul"});
  return applyMath(
      d, pickMathOp(d, [&](const MathOp &op) { return op.name == name; }),
      Accuracy::Full);
}

Expr addMath(Draft &d) {
  DType dtype = d.exact(0).dtype();
  bool anyType = d.dice().oneIn(4), inexact = d.dice().oneIn(2);
  auto fits = [&](const MathOp &op) {
    return anyType ||
           (op.takes(dtype) && (inexact || !(op.flags & MathOp::Inexact)));
  };
  return applyMath(d, pickMathOp(d, fits), Accuracy::Full);
}

Expr addApprox(Draft &d) {
  auto fits = [](const MathOp &op) { return op.flags & MathOp::HasApprox; };
  return applyMath(d, pickMathOp(d, fits), Accuracy::Approx);
}

Expr addCompare(Draft &d) {
  Expr x = d.exact(0), y = d.exact(1, x.shape(), x.dtype());
  using Predicate = std::function<Expr(const Expr &, const Expr &)>;
  return d.dice().pick<Predicate>({std::equal_to(), std::not_equal_to(),
                                   std::less(), std::less_equal(),
                                   std::greater(), std::greater_equal()})(x, y);
}

Expr addSelect(Draft &d) {
  Expr x = d.exact(0), y = d.exact(1, x.shape(), x.dtype());
  Expr condition = d.exact(2, x.shape());
  return select(condition.dtype() == Bool ? condition : condition > 0, x, y);
}

Expr addCast(Draft &d) { return cast(d.exact(0), d.dice().dtype()); }

//===----------------------------------------------------------------------===//
// Shapes
//===----------------------------------------------------------------------===//

Expr addBroadcast(Draft &d) {
  Expr x = d.moved();
  Shape shape = x.shape();
  for (Extent &size : shape)
    if (size == 1 && d.dice().oneIn(2))
      size = pickSize(d);
  Dims dims(shape.size() + 1);
  std::iota(dims.begin(), dims.end(), 0);
  int64_t added = d.dice().below(std::ssize(dims));
  dims.erase(dims.begin() + added);
  shape.insert(shape.begin() + added, pickSize(d));
  return broadcast(x, shape, dims);
}

Expr addReshape(Draft &d) {
  Expr x = ranked(d.moved());
  Shape shape = x.shape();
  int64_t dim = d.dice().below(x.rank());
  if (d.dice().oneIn(5)) {
    std::swap(shape[dim], shape[d.dice().below(x.rank())]);
  } else if (dim > 0 && d.dice().oneIn(2)) {
    shape[dim - 1] = shape[dim - 1] * shape[dim];
    shape.erase(shape.begin() + dim);
  } else {
    Shape divisors{2, 3, 4, 8, d.symbols[0], d.symbols[1], d.symbols[2]};
    std::erase_if(divisors, [&](Extent divisor) {
      return shape[dim] == 0 || shape[dim] % divisor != 0;
    });
    Extent part = divisors.empty() ? 1 : d.dice().pick(divisors);
    shape[dim] = shape[dim] / part;
    shape.insert(shape.begin() + dim + d.dice().below(2), part);
  }
  return reshape(x, shape);
}

Expr addTranspose(Draft &d) {
  Expr x = d.moved();
  return transpose(x, d.dice().permutation(x.rank()));
}

Expr sliceSome(Draft &d, const Expr &x, int64_t dim) {
  struct Part {
    Extent start, count;
    int64_t step = 1;
  };
  Extent n = x.size(dim), few = min(n, d.dice().pick({1, 3, 8}));
  auto [start, count, step] = d.dice().pick<Part>({{0, n / 2},
                                                   {n / 2, n - n / 2},
                                                   {0, few},
                                                   {few, n - few},
                                                   {0, (n + 2) / 3, 3},
                                                   {1, n / 2, 2},
                                                   {n - 1, n, -1},
                                                   {n - 1, (n + 1) / 2, -2}});
  return slice(x, dim, start, count, step);
}

Expr addSlice(Draft &d) {
  Expr x = ranked(d.moved());
  return sliceSome(d, x, pickDim(d, x));
}

Expr addPad(Draft &d) {
  Expr x = ranked(d.moved());
  Shape low(x.rank(), 0), high = low;
  low[pickDim(d, x)] = pickSize(d);
  high[pickDim(d, x)] = pickSize(d);
  return pad(x, low, high, pickNumber(d, x.dtype()));
}

Expr addConcat(Draft &d) {
  Expr x = ranked(d.exact(0));
  int64_t dim = pickDim(d, x);
  // Two halves that change places keep the shape, as in RoPE.
  if (Extent n = x.size(dim); d.dice().oneIn(4))
    return concat({slice(x, dim, n / 2, n - n / 2), slice(x, dim, 0, n / 2)},
                  dim);
  // Parts that follow from the same tensor are computed together.
  if (d.dice().oneIn(4))
    return concat({x, select(x > 0, x, pickNumber(d, x.dtype()))}, dim);
  std::vector<Expr> parts{x};
  for (int64_t i = d.dice().below(2) + 1; i > 0; --i) {
    Expr part = d.exact(i, x.shape(), x.dtype());
    parts.insert(parts.begin() + d.dice().below(2),
                 d.dice().oneIn(2) ? part : sliceSome(d, part, dim));
  }
  return concat(parts, dim);
}

//===----------------------------------------------------------------------===//
// Reductions
//===----------------------------------------------------------------------===//

Expr reduceSome(Draft &d, Expr x, std::string_view kind, bool keep) {
  Dims dims{pickDim(d, x)};
  if (d.dice().oneIn(3)) {
    dims = d.dice().permutation(x.rank());
    dims.resize(d.dice().below(x.rank()) + 1);
  }
  if (kind == "sum") {
    x = tame(asNumber(x));
  } else if (kind == "prod") {
    // Powers of 2 that never shrink overflow alike in any order; odd integers
    // never reach 0.
    x = asNumber(x);
    x = isFloat(x.dtype())
            ? cast(select(x > 5, 2, select(x < 0, -1, 1)), x.dtype())
            : x | 1;
  } else if (kind == "any" || kind == "all") {
    x = cast(x, Bool);
  } else if (kind == "variance") {
    x = tame(asFloat(d, x));
    Shape reduced;
    for (int64_t dim : dims)
      reduced.push_back(x.size(dim));
    setSumTolerance(d, x.dtype(), countElements(reduced), 9);
  }
  d.result().looseZeros = true;
  return reduce(kind, x, dims, keep);
}

Expr addReduce(Draft &d) {
  const char *kind =
      d.dice().pick({"sum", "sum", "sum", "prod", "max", "min", "any", "all",
                     "argmax", "argmin", "variance"});
  return reduceSome(d, ranked(d.exact(0)), kind, d.dice().oneIn(3));
}

/// A reduction that meets its own input again, as in a normalization.
Expr addCentering(Draft &d) {
  Expr x = asNumber(ranked(d.exact(0)));
  for (int64_t stages = d.dice().below(2) + 1; stages > 0; --stages) {
    const char *kind = d.dice().pick({"sum", "sum", "max", "argmin"});
    x = x - cast(reduceSome(d, x, kind, /*keep=*/true), x.dtype());
  }
  return x;
}

/// Reductions along and across the rows, as in a norm's backward pass.
Expr addTwoWays(Draft &d) {
  Expr x = tame(asNumber(d.exact(0)));
  while (x.rank() < 2)
    x = broadcast(ranked(x), {pickSize(d), ranked(x).size(0)}, {1});
  d.limit(x.shape());
  d.result().looseZeros = true;
  Expr centered = x - amax(x, {-1}, /*keep=*/true);
  return reduce(d.dice().pick({"sum", "min"}), tame(centered), {0});
}

/// A reduction of rows, and then one of a few neighbours in each.
Expr addGroups(Draft &d) {
  Expr x = tame(asNumber(ranked(d.exact(0))));
  Shape shape = x.shape();
  shape.emplace_back(1);
  x = reshape(x, shape);
  shape.back() = d.dice().pick({2, 8, 32, 128});
  d.limit(shape);
  x = tame(x + d.graph.iota(shape, -1, x.dtype()));
  x = x - amax(x, {-2, -1}, /*keep=*/true);
  d.result().looseZeros = true;
  const char *kind = d.dice().pick({"sum", "min", "argmax"});
  Expr groups = cast(reduce(kind, tame(x), {-1}, /*keep=*/true), x.dtype());
  return d.dice().oneIn(2) ? groups : x - groups;
}

Expr addCumsum(Draft &d) {
  Expr x = tame(asNumber(ranked(d.exact(0))));
  d.result().looseZeros = true;
  return cumsum(x, pickDim(d, x), x.dtype());
}

Expr addComposite(Draft &d) {
  Expr x = tame(asFloat(d, ranked(d.exact(0))));
  if (d.dice().oneIn(2)) {
    int64_t dim = pickDim(d, x);
    setSumTolerance(d, x.dtype(), x.size(dim), 0);
    return softmax(x, dim);
  }
  Expr weight = tame(d.exact(1, {x.size(-1)}, x.dtype()));
  bool centers = d.dice().oneIn(2);
  setSumTolerance(d, x.dtype(), x.size(-1), centers ? 9 : 0);
  return centers ? layerNorm(x, weight, {}, 1) : rmsNorm(x, weight, 1);
}

//===----------------------------------------------------------------------===//
// Indexing
//===----------------------------------------------------------------------===//

/// One time in ten, some of them are out of range.
Expr makeIndices(Draft &d, const Shape &shape, Extent bound) {
  DType dtype = d.dice().pick({I32, I64});
  d.limit(shape);
  if (d.dice().oneIn(10))
    return d.addTensor(shape, dtype, bound + 2) - 1;
  if (d.dice().oneIn(2))
    return d.addTensor(shape, dtype, bound);
  return (d.exact(2, shape, dtype) + d.graph.iota(shape, -1, dtype)) % bound;
}

/// The shape of `count` indices along `dim`, for slices or for elements.
Shape pickIndexShape(Draft &d, const Expr &x, int64_t dim, Extent count) {
  Shape shape = x.shape();
  shape[dim] = count;
  d.limit(shape);
  return d.dice().oneIn(2) ? shape : Shape{count};
}

Expr addGather(Draft &d) {
  Expr x = ranked(d.moved());
  int64_t dim = d.dice().below(x.rank());
  Extent count = d.dice().oneIn(3) ? x.size(dim) : pickSize(d);
  return gather(
      x, makeIndices(d, pickIndexShape(d, x, dim, count), x.size(dim)), dim);
}

Expr addScatter(Draft &d) {
  Expr x = ranked(d.exact(0));
  if (d.dice().oneIn(5))
    x = d.graph.full(d.use(x.shape()), 0, x.dtype());
  ScatterOptions options{x.dtype() != Bool && d.dice().oneIn(2),
                         d.dice().oneIn(3)};
  int64_t dim = d.dice().below(x.rank());
  Extent size = x.size(dim), count = d.dice().oneIn(4) ? 1 : pickSize(d);
  Shape shape = x.shape();
  shape[dim] = options.unique ? min(count, size) : count;
  Shape picks = pickIndexShape(d, x, dim, shape[dim]);
  Expr indices =
      options.unique
          ? (d.graph.iota(picks, picks.size() == 1 ? 0 : dim) + 5) % size
          : makeIndices(d, picks, size);
  Expr updates = d.exact(1, shape, x.dtype());
  // These may be added in any order, and each sum is rounded.
  if (options.add && !options.unique && isFloat(x.dtype()) &&
      indices.rank() == x.rank()) {
    x = tame(x);
    updates = sizeOf(x.dtype()) < 4 ? 1 : tame(updates);
  }
  return scatter(x, indices, updates, dim, options);
}

Expr addCheckIndex(Draft &d) {
  Extent bound = pickSize(d) + 1;
  return checkIndex(makeIndices(d, ranked(d.exact(0)).shape(), bound), bound);
}

//===----------------------------------------------------------------------===//
// The edges of kernels
//===----------------------------------------------------------------------===//

Expr addMatmul(Draft &d) {
  Expr x = asFloat(d, ranked(d.exact(0)));
  DType dtype = sizeOf(x.dtype()) < 2 ? BF16 : x.dtype();
  if (x.rank() == 1)
    x = reshape(x, {1, x.size(0)});
  Shape right = x.shape(), work = right;
  right.end()[-2] = right.back();
  work.push_back(right.back() = pickSize(d));
  d.limit(work, int64_t{1} << 20);
  if (d.dice().oneIn(2))
    right.erase(right.begin(), right.end() - 2);
  Expr bias =
      d.dice().oneIn(2) ? tame(d.exact(2, {right.back()}, dtype)) : Expr();
  // Arguments that are small integers already reach the library as they lie.
  Expr y = d.dice().oneIn(2) ? d.addTensor(right, dtype, 4)
                             : tame(d.exact(1, right, dtype));
  d.result().looseZeros = true;
  return matmul(tame(cast(x, dtype)), y, bias,
                d.dice().pick({Accuracy::Full, Accuracy::Approx}));
}

Expr addCut(Draft &d) { return cut(d.moved()); }
Expr addCopy(Draft &d) { return copy(d.moved()); }

Expr addSuspend(Draft &d) {
  Expr x = d.moved();
  d.graph.suspend({x}, {});
  d.handedOut.push_back(d.step().operands[0]);
  return x;
}

Expr addItem(Draft &d) {
  Expr x = d.exact(0);
  return select(x > 0, x, d.graph.full({}, item(d.exact(1, {})), x.dtype()));
}

Expr addCall(Draft &d) {
  Expr x = d.exact(0);
  if (d.dice().oneIn(2))
    return d.graph
        .call("mirror", {x}, {{x.dtype(), x.shape()}}, {.isRepeatable = true})
        .front();
  return d.graph.call("cycle", {x}, {{x.dtype(), Shape{d.symbols.back()}}})
      .front();
}

/// Repeats the elements of a tensor, or zeros if it has none, to fill a layout.
Result<Values> refill(const Tensor &source, const Layout &layout,
                      const CallContext &context) {
  Result<std::vector<std::byte>> bytes = source.toBytes(context.stream);
  FUSER_CHECK(bytes);
  std::vector<std::byte> filled(layout.elements() * sizeOf(layout.dtype));
  for (size_t i = 0; i < filled.size() && !bytes->empty(); ++i)
    filled[i] = (*bytes)[i % bytes->size()];
  Result<Tensor> result = Tensor::fromBytes(
      context.device, layout, filled, {&context.allocator, context.stream});
  FUSER_CHECK(result);
  return Values{*result};
}

} // namespace

ExternalFunctions getExternals(const SymbolValues &symbols) {
  // The same elements, in the reverse of the order that the program expects.
  // So the program copies them, and a budget covers only that copy.
  auto mirror = [](std::span<const Value> values, const CallContext &context) {
    const Tensor &x = values[0].tensor();
    Dims order(x.sizes().size());
    std::iota(order.rbegin(), order.rend(), 0);
    return refill(x, Layout::dense(x.dtype(), x.sizes(), order),
                  {context.device, context.device.allocator(), context.stream});
  };
  auto cycle = [&](std::span<const Value> values, const CallContext &context) {
    const Tensor &x = values[0].tensor();
    return refill(x, Layout::dense(x.dtype(), {symbols.at(symbolNames.back())}),
                  context);
  };
  return {{"mirror", mirror}, {"cycle", cycle}};
}

std::span<const StepKind> getStepKinds() {
  static constexpr StepKind kinds[] = {
      {addInput, 0},     {addFill, 2},        {addIota, 2},
      {addRandom, 2},    {addArithmetic, 16}, {addMath, 14},
      {addApprox, 2},    {addCompare, 3},     {addSelect, 4},
      {addCast, 5},      {addBroadcast, 4},   {addReshape, 7},
      {addTranspose, 6}, {addSlice, 6},       {addPad, 3},
      {addConcat, 4},    {addReduce, 10},     {addCentering, 6},
      {addCumsum, 3},    {addComposite, 3},   {addGather, 4},
      {addScatter, 4},   {addCheckIndex, 1},  {addMatmul, 2},
      {addCut, 3},       {addCopy, 1},        {addItem, 1},
      {addCall, 1},      {addSuspend, 1},     {addTwoWays, 3},
      {addGroups, 2}};
  return kinds;
}

size_t getArithmeticKind() {
  std::span<const StepKind> kinds = getStepKinds();
  return std::ranges::find(kinds, &addArithmetic, &StepKind::build) -
         kinds.begin();
}

} // namespace fuser::test
