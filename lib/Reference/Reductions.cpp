//===- Reductions.cpp - Reductions, scans and matrix products -------------===//
//
// Floats accumulate in order, in extended precision, and are rounded once.
//
//===----------------------------------------------------------------------===//

#include "Evaluate.h"

#include <cmath>

namespace fuser::reference {

using fusion::MathFunction;
using fusion::Predicate;
using fusion::ReduceKind;
using Row = llvm::ArrayRef<Element>;

static Element narrow(DType dtype, long double value) {
  return {.real = roundTo(dtype, static_cast<double>(value))};
}

static long double sum(Row row) {
  long double total = 0;
  for (Element element : row)
    total += element.real;
  return total;
}

static long double product(Row row) {
  long double total = 1;
  for (Element element : row)
    total *= element.real;
  return total;
}

static long double variance(Row row) {
  long double mean = sum(row) / row.size(), total = 0;
  for (Element element : row)
    total += (element.real - mean) * (element.real - mean);
  return total / row.size();
}

/// The position of the first NaN, or else of the first element that no other
/// `beats`.
static int64_t findExtreme(Row row, DType dtype, Predicate beats) {
  int64_t best = 0;
  for (auto [position, element] : llvm::enumerate(row)) {
    if (isFloat(dtype) && std::isnan(element.real))
      return position;
    if (evaluatePredicate(beats, dtype, element, row[best]))
      best = position;
  }
  return best;
}

static Element reduceRow(ReduceKind kind, DType dtype, Row row) {
  // Casts saturate, so infinities stand for the ends of the integer types.
  auto fold = [&](MathFunction function, double initial) {
    Element total = convert({.real = initial}, DType::F64, dtype);
    for (auto [position, element] : llvm::enumerate(row))
      total =
          position ? evaluateMath(function, dtype, total, element) : element;
    return total;
  };
  switch (kind) {
  case ReduceKind::Sum:
    return isFloat(dtype) ? narrow(dtype, sum(row))
                          : fold(MathFunction::Add, 0);
  case ReduceKind::Prod:
    return isFloat(dtype) ? narrow(dtype, product(row))
                          : fold(MathFunction::Mul, 1);
  case ReduceKind::Max:
  case ReduceKind::Any:
    return fold(MathFunction::Max, dtype == DType::Bool ? 0 : -INFINITY);
  case ReduceKind::Min:
  case ReduceKind::All:
    return fold(MathFunction::Min, INFINITY);
  case ReduceKind::ArgMax:
    return {.integer = findExtreme(row, dtype, Predicate::GT)};
  case ReduceKind::ArgMin:
    return {.integer = findExtreme(row, dtype, Predicate::LT)};
  case ReduceKind::Variance:
    return narrow(dtype, variance(row));
  }
  llvm_unreachable("unknown kind of reduction");
}

void evaluateReduce(ReduceKind kind, const Array &input,
                    llvm::ArrayRef<int64_t> dims, Array &result) {
  auto order = llvm::to_vector(llvm::seq<int64_t>(std::ssize(input.sizes)));
  llvm::erase_if(order,
                 [&](int64_t dim) { return llvm::is_contained(dims, dim); });
  llvm::append_range(order, dims);
  Array rows = input.transpose(order);
  for (auto [row, element] : llvm::enumerate(result.elements)) {
    int64_t length = input.size() / result.size();
    element = reduceRow(kind, input.dtype,
                        Row(rows.elements).slice(row * length, length));
  }
}

void evaluateCumsum(const Array &input, int64_t dim, Array &result) {
  Dims starts = input.sizes, strides = input.strides();
  int64_t length = std::exchange(starts[dim], 1);
  forEachOffset(starts, strides, [&](int64_t, int64_t offset) {
    long double real = 0;
    uint64_t integer = 0;
    for (int64_t i = 0; i < length; ++i, offset += strides[dim]) {
      Element element = input.elements[offset];
      if (isFloat(input.dtype))
        element = narrow(input.dtype, real += element.real);
      else
        element.integer = wrapTo(input.dtype, integer += element.integer);
      result.elements[offset] = element;
    }
  });
}

void evaluateMatmul(const Array &lhs, const Array &rhs, const Array *bias,
                    Array &result) {
  int64_t m = lhs.sizes.end()[-2], k = lhs.sizes.back(), n = rhs.sizes.back();
  for (int64_t position = 0; position < result.size(); ++position) {
    int64_t row = position / n, column = position % n;
    int64_t batch = rhs.sizes.size() > 2 ? row / m : 0;
    const Element *left = lhs.elements.data() + row * k;
    const Element *right = rhs.elements.data() + batch * k * n;
    long double total = bias ? bias->elements[column].real : 0;
    for (int64_t i = 0; i < k; ++i)
      total +=
          static_cast<long double>(left[i].real) * right[i * n + column].real;
    result.elements[position] = narrow(result.dtype, total);
  }
}

} // namespace fuser::reference
