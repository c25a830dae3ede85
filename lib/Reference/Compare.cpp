//===- Compare.cpp - Whether two values agree -----------------------------===//

#include "fuser/Reference/Compare.h"

#include "Array.h"

#include <cmath>
#include <iomanip>

namespace fuser {

using reference::Array;
using reference::Element;

Tolerance Tolerance::of(DType dtype) {
  // clang-format off
  switch (dtype) {
  case DType::F64:    return {0x1p-40, 0x1p-40, 0x1p-1074};
  case DType::F32:    return {0x1p-16, 0x1p-16, 0x1p-149};
  case DType::F16:    return {0x1p-9,  0x1p-9,  0x1p-24};
  case DType::BF16:   return {0x1p-6,  0x1p-6,  0x1p-133};
  case DType::F8E4M3: return {0x1p-3,  0,       0x1p-9};
  case DType::F8E5M2: return {0x1p-2,  0,       0x1p-16};
  default:            return exact();
  }
  // clang-format on
}

static double rootMeanSquare(const Array &array) {
  long double total = 0, count = 0;
  for (Element element : array.elements) {
    if (!std::isfinite(element.real))
      continue;
    total += static_cast<long double>(element.real) * element.real;
    ++count;
  }
  return count ? static_cast<double>(std::sqrt(total / count)) : 0;
}

static bool agrees(double actual, double expected, double rms,
                   const Tolerance &tolerance) {
  if (std::isnan(actual) || std::isnan(expected))
    return std::isnan(actual) && std::isnan(expected);
  if (actual == expected)
    return !tolerance.signedZeros ||
           std::signbit(actual) == std::signbit(expected);
  return std::isfinite(actual) && std::isfinite(expected) &&
         std::abs(actual - expected) <=
             tolerance.relative * std::abs(expected) + tolerance.scaled * rms +
                 tolerance.absolute;
}

static Error describeMismatch(const Array &actual, const Array &expected,
                              int64_t first, int64_t count) {
  auto print = [&](const Array &array) {
    std::ostringstream text;
    text << std::setprecision(array.dtype == DType::F64 ? 17 : 9);
    if (isFloat(array.dtype))
      text << array.elements[first].real;
    else
      text << array.elements[first].integer;
    return std::move(text).str();
  };
  Dims index = expected.strides();
  for (size_t dim = 0; dim < index.size(); ++dim)
    index[dim] = first / index[dim] % expected.sizes[dim];
  return makeError(ErrorKind::Internal, count, " of ", expected.size(),
                   " elements disagree; at ", toString(index), " expected ",
                   print(expected), ", got ", print(actual));
}

static Result<double> compareArrays(const Array &actual, const Array &expected,
                                    const Tolerance &tolerance) {
  bool real = isFloat(expected.dtype);
  double rms = real ? rootMeanSquare(expected) : 0, largest = 0;
  int64_t first = 0, count = 0;
  for (int64_t i = expected.size(); i-- > 0;) {
    Element a = actual.elements[i], e = expected.elements[i];
    if (real ? !agrees(a.real, e.real, rms, tolerance)
             : a.integer != e.integer) {
      first = i;
      ++count;
    } else if (real && std::isfinite(e.real) && a.real != e.real) {
      largest = std::max(largest,
                         std::abs(a.real - e.real) / (std::abs(e.real) + rms));
    }
  }
  if (count)
    return describeMismatch(actual, expected, first, count);
  return largest;
}

static Result<double> compareLists(const Values &actual, const Values &expected,
                                   const std::optional<Tolerance> &tolerance) {
  double largest = 0;
  for (size_t i = 0; i < expected.size(); ++i) {
    Result<double> error = compare(actual[i], expected[i], tolerance);
    if (!error)
      return makeError(error.error().kind, "value ", i, ": ",
                       error.error().message);
    largest = std::max(largest, *error);
  }
  return largest;
}

Result<double> compare(const Value &actual, const Value &expected,
                       const std::optional<Tolerance> &tolerance) {
  auto unlike = [&] {
    return makeError(ErrorKind::Internal, "expected ", expected.describe(),
                     ", got ", actual.describe());
  };
  const auto *actualList = actual.getIf<Values>();
  const auto *expectedList = expected.getIf<Values>();
  if (actualList && expectedList && actualList->size() == expectedList->size())
    return compareLists(*actualList, *expectedList, tolerance);
  if (actualList || expectedList ||
      !actual.getIf<Tensor>() != !expected.getIf<Tensor>())
    return unlike();

  Result<Array> got = Array::from(actual);
  FUSER_CHECK(got);
  Result<Array> wanted = Array::from(expected);
  FUSER_CHECK(wanted);
  if (got->dtype != wanted->dtype || got->sizes != wanted->sizes)
    return unlike();
  return compareArrays(*got, *wanted,
                       tolerance.value_or(Tolerance::of(wanted->dtype)));
}

} // namespace fuser
