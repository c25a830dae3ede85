//===- EveryOpTest.cpp - Each op in each type, against the interpreter ----===//

#include "Support/DeviceTest.h"
#include "random/Elements.h"

#include <cmath>
#include <random>

namespace fuser::test {
namespace {

using enum DType;
using Numbers = std::vector<double>;

/// Collects many results in one function for each type, to compile less.
class EveryOpTest : public DeviceTest {
protected:
  Expr given(DType dtype, const Dims &sizes, const Numbers &values) {
    arguments.emplace_back(tensor(dtype, sizes, values));
    return graph.input(Shape(sizes.begin(), sizes.end()), dtype);
  }

  /// Operands that run through every combination of the values.
  std::vector<Expr> combine(DType dtype, const Numbers &values, int arity) {
    auto count = static_cast<int64_t>(std::pow(values.size(), arity));
    std::vector<Expr> operands;
    for (size_t period = 1; std::ssize(operands) < arity;
         period *= values.size()) {
      Numbers column;
      for (int64_t i = 0; i < count; ++i)
        column.push_back(values[i / period % values.size()]);
      operands.push_back(given(dtype, {count}, column));
    }
    return operands;
  }

  void expect(std::string_view name, const Expr &x,
              const Tolerance &tolerance = Tolerance::exact()) {
    graph.output(x);
    expectations.emplace_back(name, tolerance);
  }

  /// Lets `build` make a graph for each type, and checks what it expects.
  void forEachType(const std::function<void(DType)> &build) {
    for (DType dtype : allTypes) {
      graph = Graph();
      arguments.clear();
      expectations.clear();
      build(dtype);
      Function function = graph.compile({.device = &device()}).value();
      Values expected = interpret(function, arguments).value();
      Values actual = function.call(arguments).value();
      for (size_t i = 0; i < expected.size(); ++i)
        EXPECT_OK(compare(actual[i], expected[i], expectations[i].second))
            << expectations[i].first << " of " << dtype;
    }
  }

  void expectMath(int arity, Accuracy accuracy,
                  const std::function<Numbers(DType)> &getValues) {
    forEachType([&](DType dtype) {
      std::vector<Expr> operands = combine(dtype, getValues(dtype), arity);
      for (const MathOp &op : getMathOps()) {
        if (op.arity != arity || !op.takes(dtype) ||
            (accuracy == Accuracy::Approx &&
             !(op.flags & MathOp::HasApprox && isFloat(dtype))))
          continue;
        std::vector<Expr> taken = operands;
        if (op.name == "copysign")
          taken[1] = replaceNaNs(taken[1]);
        expect(op.name, elementwise(op.name, taken, accuracy),
               op.getTolerance(dtype, accuracy));
      }
    });
  }

  Graph graph;
  Values arguments;
  std::vector<std::pair<std::string, Tolerance>> expectations;
};
RUN_ON_EACH_DEVICE(EveryOpTest);

Numbers spread(double low, double high, int count) {
  Numbers values;
  for (int i = 0; i < count; ++i)
    values.push_back(low + (high - low) * i / count);
  return values;
}

Numbers getEdgesAndMore(DType dtype) {
  Numbers values = spread(-12, 12, 1000), edges = getEdgeValues(dtype);
  values.insert(values.begin(), edges.begin(), edges.end());
  return values;
}

TEST_P(EveryOpTest, UnaryMath) {
  expectMath(1, Accuracy::Full, getEdgesAndMore);
}
TEST_P(EveryOpTest, BinaryMath) {
  expectMath(2, Accuracy::Full, getEdgeValues);
}
TEST_P(EveryOpTest, TernaryMath) {
  expectMath(3, Accuracy::Full, getEdgeValues);
}

TEST_P(EveryOpTest, CheapFormsHoldForEveryNarrowFloat) {
  forEachType([&](DType dtype) {
    if (dtype != F16 && dtype != BF16)
      return;
    Numbers values;
    for (uint32_t bits = 0; bits <= UINT16_MAX; ++bits)
      values.push_back(
          loadElement(dtype, reinterpret_cast<std::byte *>(&bits)));
    Expr x = given(dtype, {std::ssize(values)}, values);
    for (const MathOp &op : getMathOps())
      if (op.name == "exp" || op.name == "sigmoid" || op.name == "tanh")
        expect(op.name, elementwise(op.name, {x}),
               op.getTolerance(dtype, Accuracy::Full));
    expect("cast", cast(x, F8E4M3));
    expect("cast", cast(x, F8E5M2));
  });
}

TEST_P(EveryOpTest, SharedDivisorsRoundCorrectly) {
  forEachType([&](DType dtype) {
    if (dtype != F32)
      return;
    std::mt19937 random(1);
    auto draw = [&](int exponent) {
      return std::ldexp(static_cast<int32_t>(random()), exponent - 31);
    };
    Numbers dividends, divisors = getEdgeValues(F32);
    while (divisors.size() < 1024)
      divisors.push_back(draw(static_cast<int>(random() % 140) - 70));
    divisors.back() = 2 - 0x1p-23;
    for (size_t row = 0; row < divisors.size(); ++row) {
      int exponent = static_cast<int>(random() % 280) - 150;
      for (size_t column = 0; column < 256; ++column)
        dividends.push_back(draw(column < 128 ? 0 : exponent) *
                            (column % 7 != 0));
    }
    expect("div", given(F32, {1024, 256}, dividends) /
                      given(F32, {1024, 1}, divisors));
  });
}

TEST_P(EveryOpTest, LongSoftmaxAtInfinity) {
  forEachType([&](DType dtype) {
    if (dtype != F32 && dtype != BF16)
      return;
    constexpr int64_t length = 40000;
    Numbers values = spread(-50, 50, 5 * length);
    std::fill_n(values.begin(), 2 * length - 3, -INFINITY);
    values[2 * length + 7] = INFINITY;
    values[3 * length + 9] = NAN;
    Expr x = given(dtype, {5, length}, values);
    expect("softmax", softmax(x), getUnitTolerance(dtype, 64));
    expect("logSumExp", logSumExp(x, {1}), getUnitTolerance(dtype, 64));
  });
}

TEST_P(EveryOpTest, ApproximateMath) {
  for (int arity : {1, 2})
    expectMath(arity, Accuracy::Approx,
               [](DType) { return spread(0.25, 4, 88); });
}

// Composites rely on these.
TEST_P(EveryOpTest, ApproximateMathAtInfinity) {
  forEachType([&](DType dtype) {
    if (!isFloat(dtype))
      return;
    Expr x = given(dtype, {5}, {-INFINITY, INFINITY, NAN, -1e30, 1e30});
    for (const char *name : {"exp", "exp2", "sigmoid", "tanh", "rsqrt"})
      expect(name, elementwise(name, {x}, Accuracy::Approx),
             getUnitTolerance(dtype, 8));
  });
}

TEST_P(EveryOpTest, CompareAndSelect) {
  forEachType([&](DType dtype) {
    std::vector<Expr> x = combine(dtype, getEdgeValues(dtype), 2);
    expect("eq", x[0] == x[1]);
    expect("ne", x[0] != x[1]);
    expect("lt", x[0] < x[1]);
    expect("le", x[0] <= x[1]);
    expect("gt", x[0] > x[1]);
    expect("ge", x[0] >= x[1]);
    expect("select", select(x[0] < x[1], x[0], x[1]));
  });
}

TEST_P(EveryOpTest, Cast) {
  // The edges of every type, and the values next to a tie of each.
  Numbers values = {464,   465,   480,    61439,   61440,
                    65519, 65520, 0x1p63, 0x1p-10, 0x1p-25};
  for (int precision : {3, 4, 8, 11, 24})
    for (double nudge : {0.0, 0x1p-23, 0x1p-40, -0x1p-40})
      for (double scale : {1.0, -0x1p45})
        values.push_back((1 + std::ldexp(1, -precision) + nudge) * scale);
  for (DType dtype : allTypes)
    std::ranges::copy(getEdgeValues(dtype), std::back_inserter(values));
  values.resize(values.size() / 16 * 16 + 16);
  forEachType([&](DType from) {
    Expr x = given(from, {std::ssize(values)}, values);
    for (DType to : allTypes)
      expect("cast to " + std::string(nameOf(to)), cast(x, to));
  });
}

TEST_P(EveryOpTest, ReduceAndScan) {
  forEachType([&](DType dtype) {
    std::vector<Expr> x = combine(dtype, getEdgeValues(dtype), 2);
    Shape column{x[0].size(0), 1};
    Expr pairs = concat({reshape(x[0], column), reshape(x[1], column)}, 1);
    for (const char *kind : {"max", "min", "argmax", "argmin"}) {
      expect(kind, reduce(kind, pairs, {1}), {});
      expect(kind, reduce(kind, slice(pairs, 1, 0, 0), {1}));
    }
    if (dtype == Bool) {
      expect("any", any(pairs, {1}));
      expect("all", all(pairs, {1}));
      return;
    }
    Tolerance rounding = dtype == F64 ? getUnitTolerance(F64, 1) : Tolerance();
    expect("sum", reduce("sum", pairs, {1}), rounding);
    expect("prod", reduce("prod", pairs, {1}), rounding);
    expect("cumsum", cumsum(pairs, 1, dtype), rounding);
  });
}

TEST_P(EveryOpTest, VarianceIsAccurateFarFromZero) {
  forEachType([&](DType dtype) {
    if (!isFloat(dtype))
      return;
    // The mean of the squares would lose nearly all bits of f32 and f64.
    double center = dtype == F64 ? 1e8 : dtype == F32 ? 4e3 : 8;
    Numbers values = spread(center - 3, center + 3, 3000);
    values.back() = NAN;
    expect("variance", variance(given(dtype, {3, 1000}, values), {1}),
           getUnitTolerance(dtype, center));
  });
}

TEST_P(EveryOpTest, ShapesAndIndexing) {
  forEachType([&](DType dtype) {
    Numbers values = getEdgesAndMore(dtype);
    values.resize(96);
    Expr x = given(dtype, {6, 16}, values);
    Expr rows = given(I32, {3}, {5, 0, 5});
    Expr columns = given(I64, {6, 1}, {15, 0, 3, 3, 8, 1});
    expect("transpose", copy(transpose(x, {1, 0})));
    expect("reshape", copy(reshape(transpose(x, {1, 0}), {3, 32})));
    expect("broadcast", copy(broadcast(x, {6, 2, 16}, {0, 2})));
    expect("slice", copy(slice(x, 1, 15, 5, -3)));
    expect("pad", pad(x, {1, 3}, {0, 5}, 2.5));
    expect("concat", concat({x, cut(slice(x, 1, 1, 7))}, 1));
    expect("gather of rows", gather(x, rows, 0));
    expect("gather of elements", gather(x, checkIndex(columns, 16), 1));
    Expr three = slice(x, 0, 1, 3), one = slice(x, 1, 9, 1);
    expect("scatter of rows", scatter(x, rows, three, 0));
    expect("unique scatter", scatter(x, columns, one, 1, {.unique = true}));
    if (dtype == Bool)
      return;
    expect("added rows", scatter(x, rows, three, 0, {.add = true}));
    expect("added elements", scatter(x, columns, one, 1, {.add = true}));
  });
}

TEST_P(EveryOpTest, Sources) {
  forEachType([&](DType dtype) {
    Shape shape{3, 301};
    for (const Value &scalar :
         {Value(-300.75), Value(INT64_MAX - 2), Value(true)}) {
      arguments.push_back(scalar);
      Expr input = graph.scalarInput(scalar.getIf<double>() ? F64
                                     : scalar.getIf<bool>() ? Bool
                                                            : I64);
      expect("splat", graph.full(shape, input, dtype));
    }
    for (const Expr &number : {Expr(-2.5), Expr(NAN), Expr(300), Expr(true)})
      expect("constant", graph.full(shape, number, dtype));
    expect("item", item(given(dtype, {}, {100})));
    if (dtype != Bool)
      expect("iota", graph.iota(shape, 1, dtype));
    if (!isFloat(dtype))
      return;
    Expr seed = given(I64, {}, {-0x1.23456789ABCDp60});
    expect("uniform", graph.uniform(shape, dtype, seed, 0x100000003));
    expect("normal", graph.normal(shape, dtype, seed, 1),
           getNormalTolerance(dtype));
  });
}

TEST_P(EveryOpTest, Matmul) {
  forEachType([&](DType dtype) {
    if (!isFloat(dtype) || sizeOf(dtype) < 2)
      return;
    Expr x = given(dtype, {2, 3, 8}, spread(-24, 24, 48));
    Expr w = given(dtype, {5, 8}, spread(-20, 20, 40));
    Expr bias = given(dtype, {5}, spread(0, 5, 5));
    expect("with a bias", matmul(x, transpose(w, {1, 0}), bias), {});
    expect("batched", matmul(x, transpose(x, {0, 2, 1})), {});
  });
}

} // namespace
} // namespace fuser::test
