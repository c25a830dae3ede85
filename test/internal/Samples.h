//===- Samples.h - Random sizes, beside their values ------------*- C++ -*-===//

#ifndef FUSER_TEST_INTERNAL_SAMPLES_H
#define FUSER_TEST_INTERNAL_SAMPLES_H

#include "fuser/Dialect/Fusion/IR/Signature.h"
#include "fuser/Dialect/Fusion/IR/Size.h"

#include "mlir/IR/Builders.h"

#include <gtest/gtest.h>

#include <random>
#include <valarray>

namespace fuser::fusion {

inline constexpr size_t numPoints = 12;
inline constexpr int numTrials = 300;

/// A size, and its value at each point by plain arithmetic.
struct Sample {
  Size size;
  std::valarray<int64_t> values;
};

inline Sample combine(Size size, const Sample &lhs, const Sample &rhs,
                      int64_t (*apply)(int64_t, int64_t)) {
  Sample result{size, lhs.values};
  for (size_t point = 0; point < numPoints; ++point)
    result.values[point] = apply(lhs.values[point], rhs.values[point]);
  return result;
}

inline Sample operator+(const Sample &x, const Sample &y) {
  return {x.size + y.size, x.values + y.values};
}
inline Sample operator-(const Sample &x, const Sample &y) {
  return {x.size - y.size, x.values - y.values};
}
inline Sample operator*(const Sample &x, const Sample &y) {
  return {x.size * y.size, x.values * y.values};
}
inline Sample floorDiv(const Sample &x, const Sample &y) {
  return combine(floorDiv(x.size, y.size), x, y, [](int64_t a, int64_t b) {
    return llvm::divideFloorSigned(a, b);
  });
}
inline Sample mod(const Sample &x, const Sample &y) {
  return combine(mod(x.size, y.size), x, y, llvm::mod);
}

struct Declaration {
  llvm::StringRef name;
  int64_t min, max, divisor;
};
inline constexpr Declaration declarations[] = {{"a", 0, INT64_MAX, 1},
                                               {"b", 1, INT64_MAX, 1},
                                               {"c", 4, 16, 4},
                                               {"d", -6, 6, 2},
                                               {"e", INT64_MIN, INT64_MAX, 1}};

/// Gives the declared symbols random values, the same in every run.
class SampleTest : public testing::Test {
protected:
  SampleTest() {
    context.loadDialect<FusionDialect, mlir::func::FuncDialect>();
    mlir::Builder builder(&context);
    mlir::NamedAttrList table;
    for (auto [name, min, max, divisor] : declarations) {
      table.set(name, SymbolAttr::get(&context, min, max, divisor));
      Sample &symbol = symbols[name] = {Size::getSymbol(&context, name),
                                        std::valarray<int64_t>(numPoints)};
      for (int64_t &value : symbol.values)
        value = divisor * pick(std::max<int64_t>(min, -8) / divisor,
                               std::min<int64_t>(max, 16) / divisor);
    }
    function = mlir::func::FuncOp::create(builder.getUnknownLoc(), "f",
                                          builder.getFunctionType({}, {}));
    (*function)->setAttr(symbolsName, table.getDictionary(&context));
  }

  int64_t pick(int64_t low, int64_t high) {
    return low + static_cast<int64_t>(random() % (high - low + 1));
  }

  Sample constant(int64_t value) {
    return {Size::get(&context, value), std::valarray(value, numPoints)};
  }

  Sample sample(int depth) {
    if (depth == 0)
      return pick(0, 2) ? symbols[declarations[pick(0, 4)].name]
                        : constant(pick(-4, 8));
    Sample x = sample(depth - 1),
           y = sample(static_cast<int>(pick(0, depth - 1)));
    int64_t operation = pick(0, 8);
    if (operation >= 5 && y.values.min() <= 0)
      y = constant(pick(1, 8));
    switch (operation) {
    case 0:
      return x + y;
    case 1:
      return x - y;
    case 2:
      return x * y;
    case 3:
      return combine(min(x.size, y.size), x, y,
                     [](int64_t a, int64_t b) { return std::min(a, b); });
    case 4:
      return combine(max(x.size, y.size), x, y,
                     [](int64_t a, int64_t b) { return std::max(a, b); });
    case 5:
    case 6:
      return floorDiv(x, y);
    default:
      return mod(x, y);
    }
  }

  std::optional<int64_t> evaluate(Size size, size_t point) {
    return size.evaluate(
        [&](mlir::StringAttr name) { return symbols[name].values[point]; });
  }

  mlir::MLIRContext context{mlir::MLIRContext::Threading::DISABLED};
  std::mt19937_64 random{1};
  llvm::StringMap<Sample> symbols;
  mlir::OwningOpRef<mlir::func::FuncOp> function;
};

} // namespace fuser::fusion

#endif // FUSER_TEST_INTERNAL_SAMPLES_H
