//===- InterpreterTest.cpp - The oracle, against known values -------------===//

#include "Support/Interpreted.h"

namespace fuser::test {
namespace {

using enum DType;
constexpr double inf = INFINITY, nan = NAN;

class InterpreterTest : public InterpretedTest {};

TEST_F(InterpreterTest, IntegerDivisionRoundsAsEachOpSays) {
  Expr a = given(I8, {7, -7, 7, -7, 5, -128});
  Expr b = given(I8, {2, 2, -2, -2, 0, -1});
  EXPECT_THAT(valuesOf(elementwise("div", {a, b})),
              are({3, -3, -3, 3, 0, -128}));
  EXPECT_THAT(valuesOf(floordiv(a, b)), are({3, -4, -4, 3, 0, -128}));
  EXPECT_THAT(valuesOf(rem(a, b)), are({1, -1, 1, -1, 0, 0}));
  EXPECT_THAT(valuesOf(a % b), are({1, 1, -1, -1, 0, 0}));
}

TEST_F(InterpreterTest, IntegersWrap) {
  Expr a = given(I8, {127, -128, 16}), u = given(U8, {255, 0, 16});
  EXPECT_THAT(valuesOf(a + 1), are({-128, -127, 17}));
  EXPECT_THAT(valuesOf(abs(a)), are({127, -128, 16}));
  EXPECT_THAT(valuesOf(u * u), are({1, 0, 0}));
  EXPECT_THAT(valuesOf(-u), are({1, 0, 240}));
  EXPECT_THAT(valuesOf(reduce("sum", u, {0})), are({15}));
  Expr largest = graph.full({}, INT64_MAX, I64);
  EXPECT_EQ(run(item(largest + 2)).value().get<int64_t>(), INT64_MIN + 1);
}

TEST_F(InterpreterTest, ShiftsAndPowersOfIntegers) {
  Expr a = given(I8, {-3, -3, -3, 3, 1, -1}),
       b = given(I8, {1, 8, -1, 6, -2, -3});
  EXPECT_THAT(valuesOf(shl(a, b)), are({-6, 0, 0, -64, 0, 0}));
  EXPECT_THAT(valuesOf(shr(a, b)), are({-2, -1, -1, 0, 0, -1}));
  EXPECT_THAT(valuesOf(pow(a, b)), are({-3, -95, 0, -39, 1, -1}));
  EXPECT_THAT(valuesOf(shr(given(U8, {200}), 1)), are({100}));
}

TEST_F(InterpreterTest, FloatDivisionFollowsPython) {
  Expr a = given(F64, {1, -5.5, 5.5, 1, -1, inf});
  Expr b = given(F64, {0.1, 2, -2, 0, inf, 2});
  EXPECT_THAT(valuesOf(floordiv(a, b)), are({9, -3, -3, inf, -1, nan}));
  EXPECT_THAT(valuesOf(a % b), are({0.1, 0.5, -0.5, nan, inf, nan}, 1e-15));
  EXPECT_THAT(valuesOf(rem(a, b)), are({0.1, -1.5, 1.5, nan, -1, nan}, 1e-15));
}

TEST_F(InterpreterTest, NaNSpreadsExceptWhereAnOpSaysOtherwise) {
  Expr a = given(F32, {nan, 1, nan, -inf}), b = given(F32, {1, nan, nan, 2});
  EXPECT_THAT(valuesOf(max(a, b)), are({nan, nan, nan, 2}));
  EXPECT_THAT(valuesOf(fmin(a, b)), are({1, 1, nan, -inf}));
  EXPECT_THAT(valuesOf(clamp(a, 0, b)), are({nan, nan, nan, 0}));
  EXPECT_THAT(valuesOf(sign(a)), are({0, 1, 0, -1}));
  EXPECT_THAT(valuesOf(a <= b), are({0, 0, 0, 1}));
  EXPECT_THAT(valuesOf(a != a), are({1, 0, 1, 0}));
  EXPECT_THAT(valuesOf(pow(a, 0)), are({1, 1, 1, 1}));
}

TEST_F(InterpreterTest, FunctionsHaveTheirTabulatedValues) {
  const std::pair<const char *, double> atHalf[] = {{"sqrt", 0.7071067812},
                                                    {"rsqrt", 1.4142135624},
                                                    {"exp", 1.6487212707},
                                                    {"exp2", 1.4142135624},
                                                    {"expm1", 0.6487212707},
                                                    {"log", -0.6931471806},
                                                    {"log2", -1},
                                                    {"log10", -0.3010299957},
                                                    {"log1p", 0.4054651081},
                                                    {"sin", 0.4794255386},
                                                    {"cos", 0.8775825619},
                                                    {"tan", 0.5463024898},
                                                    {"asin", 0.5235987756},
                                                    {"acos", 1.0471975512},
                                                    {"atan", 0.4636476090},
                                                    {"sinh", 0.5210953055},
                                                    {"cosh", 1.1276259652},
                                                    {"tanh", 0.4621171573},
                                                    {"asinh", 0.4812118251},
                                                    {"acosh", nan},
                                                    {"atanh", 0.5493061443},
                                                    {"erf", 0.5204998778},
                                                    {"erfc", 0.4795001222},
                                                    {"erfinv", 0.4769362762},
                                                    {"lgamma", 0.5723649429},
                                                    {"sigmoid", 0.6224593312}};
  Expr half = given(F64, {0.5});
  for (auto [name, value] : atHalf)
    EXPECT_THAT(valuesOf(elementwise(name, {half})), are({value}, 1e-10))
        << name;
  EXPECT_THAT(valuesOf(erfinv(given(F32, {1, -1, 2}))), are({inf, -inf, nan}));
  EXPECT_THAT(valuesOf(round(given(F32, {0.5, 1.5, -2.5}))), are({0, 2, -2}));
}

TEST_F(InterpreterTest, EachOpRoundsButFmaRoundsOnce) {
  Expr x = given(BF16, {1 + 0x1p-7});
  EXPECT_THAT(valuesOf(x * x - (1 + 0x1p-6)), are({0}));
  EXPECT_THAT(valuesOf(fma(x, x, -(1 + 0x1p-6))), are({0x1p-14}));
  EXPECT_THAT(valuesOf(lerp(0x1p30, 1, given(F32, {0, 1}))), are({0x1p30, 1}));
}

TEST_F(InterpreterTest, CastsRoundSaturateAndWrap) {
  Expr x = given(F64, {-2.9, 300, nan, 1e6, 0});
  EXPECT_THAT(valuesOf(cast(x, I8)), are({-2, 127, 0, 127, 0}));
  EXPECT_THAT(valuesOf(cast(x, F16)), are({-2.900390625, 300, nan, inf, 0}));
  EXPECT_THAT(valuesOf(cast(x, F8E4M3)), are({-3, 288, nan, nan, 0}));
  EXPECT_THAT(valuesOf(cast(x, Bool)), are({1, 1, 1, 1, 0}));
  EXPECT_THAT(valuesOf(cast(given(I32, {300, -1}), U8)), are({44, 255}));
  // Through f64, this would land on a tie and round down.
  int64_t aboveTie = (int64_t{1} << 60) + (int64_t{1} << 36) + 1;
  EXPECT_THAT(valuesOf(graph.full({}, aboveTie, F32)), are({0x1p60 + 0x1p37}));
}

TEST_F(InterpreterTest, ReductionsFindTheFirstExtreme) {
  Expr x = given(F32, {1, 5, 5, 2, nan, nan}, {2, 3});
  EXPECT_THAT(valuesOf(amax(x, {1})), are({5, nan}));
  EXPECT_THAT(valuesOf(argmax(x, {1})), are({1, 1}));
  EXPECT_THAT(valuesOf(argmin(x, {0})), are({0, 1, 1}));
  EXPECT_THAT(valuesOf(argmin(x, {0, 1})), are({4}));
}

TEST_F(InterpreterTest, ReductionsOfNothingGiveTheirIdentities) {
  Expr x = given(F32, {});
  EXPECT_THAT(valuesOf(sum(x, {0})), are({0}));
  EXPECT_THAT(valuesOf(prod(x, {0})), are({1}));
  EXPECT_THAT(valuesOf(amax(x, {0})), are({-inf}));
  EXPECT_THAT(valuesOf(amin(cast(x, U8), {0})), are({255}));
  EXPECT_THAT(valuesOf(any(x, {0})), are({0}));
  EXPECT_THAT(valuesOf(all(x, {0})), are({1}));
  EXPECT_THAT(valuesOf(argmax(x, {0})), are({0}));
  EXPECT_THAT(valuesOf(variance(x, {0})), are({nan}));
}

TEST_F(InterpreterTest, SumsAccumulateWide) {
  Expr x = given(BF16, {256, 1, 1, 1, 1});
  EXPECT_THAT(valuesOf(sum(x, {0})), are({260}));
  EXPECT_THAT(valuesOf(cumsum(x, 0)), are({256, 256, 258, 260, 260}));
  EXPECT_THAT(valuesOf(variance(given(F64, {1e12 - 2, 1e12 + 2}), {0})),
              are({4}));
}

TEST_F(InterpreterTest, ShapeOpsMoveElements) {
  Expr x = given(I32, {0, 1, 2, 3, 4, 5}, {2, 3});
  EXPECT_THAT(valuesOf(transpose(x, {1, 0})), are({0, 3, 1, 4, 2, 5}));
  EXPECT_THAT(valuesOf(slice(x, 1, 2, 2, -2)), are({2, 0, 5, 3}));
  EXPECT_THAT(valuesOf(pad(x, {0, 1}, {0, 0}, 9)),
              are({9, 0, 1, 2, 9, 3, 4, 5}));
  EXPECT_THAT(valuesOf(concat({slice(x, 1, 2, 1), x}, 1)),
              are({2, 0, 1, 2, 5, 3, 4, 5}));
  EXPECT_THAT(valuesOf(cumsum(reshape(x, {3, 2}), 0)), are({0, 1, 2, 4, 6, 9}));
  EXPECT_THAT(valuesOf(broadcast(graph.iota({2}, 0), {2, 2}, {0})),
              are({0, 0, 1, 1}));
}

TEST_F(InterpreterTest, GatherAndScatterPickSlicesOrElements) {
  Expr x = given(F32, {0, 1, 2, 3, 4, 5}, {2, 3});
  Expr slices = given(I64, {2, 2}), elements = given(I32, {1, 1, 0, 2}, {2, 2});
  Expr updates = given(F32, {10, 20, 30, 40}, {2, 2});
  EXPECT_THAT(valuesOf(gather(x, slices, 1)), are({2, 2, 5, 5}));
  EXPECT_THAT(valuesOf(gather(x, elements, 1)), are({1, 1, 3, 5}));
  EXPECT_THAT(valuesOf(scatter(x, slices, updates, 1)),
              are({0, 1, 20, 3, 4, 40}));
  EXPECT_THAT(valuesOf(scatter(x, elements, updates, 1, {.add = true})),
              are({0, 31, 2, 33, 4, 45}));
}

TEST_F(InterpreterTest, BadIndicesAreReportedAndTouchNothing) {
  Expr x = given(F32, {1, 2}), indices = given(I64, {-1, 1, 2});
  EXPECT_ERROR(run(gather(x, indices, 0)), IndexOutOfRange,
               "expected 0 <= index < 2, got -1");
  Status fault;
  Expr all = concat({gather(x, indices, 0), scatter(x, indices, 7, 0),
                     checkIndex(indices, 2)},
                    0);
  EXPECT_THAT(run(all, &fault).value().tensor().toValues().value(),
              are({0, 2, 0, 1, 7, -1, 1, -1}));
  EXPECT_ERROR(fault, IndexOutOfRange, "fusion.gather at ");
}

TEST_F(InterpreterTest, MatmulTakesBatchesAndABias) {
  Expr x = given(F32, {1, 2, 3, 4}, {2, 1, 2});
  Expr w = given(F32, {1, 10, 100, 1000}, {2, 2});
  EXPECT_THAT(valuesOf(matmul(x, w, given(F32, {0.5, 0}))),
              are({201.5, 2010, 403.5, 4030}));
  EXPECT_THAT(valuesOf(matmul(x, reshape(w, {2, 2, 1}))), are({21, 4300}));
}

// The words are Random123's known answer for a key and a counter of zeros.
TEST_F(InterpreterTest, RandomIsPhilox) {
  const uint64_t words[] = {0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8};
  auto fractions = [&](int bits) {
    Numbers result;
    for (uint64_t word : words)
      result.push_back(std::ldexp(word >> (32 - bits), -bits));
    return result;
  };
  Numbers u = fractions(24);
  EXPECT_THAT(valuesOf(graph.uniform({4}, F32, 0)), are(u));
  EXPECT_THAT(valuesOf(graph.uniform({2, 2}, BF16, 0)), are(fractions(8)));
  EXPECT_THAT(valuesOf(graph.uniform({1}, F64, 0)),
              are({std::ldexp((words[1] << 32 | words[0]) >> 11, -53)}));
  EXPECT_NEAR(valuesOf(graph.normal({4}, F32, 0))[3],
              std::sqrt(-2 * std::log(1 - u[2])) * std::sin(2 * M_PI * u[3]),
              1e-6);
}

TEST_F(InterpreterTest, NormalsAreStandardAndStreamsIndependent) {
  Expr a = graph.normal({20000}, F32, 7, 1),
       b = graph.normal({20000}, F32, 7, 2);
  Expr moments = concat(
      {mean(a, {0}, true), mean(a * a, {0}, true), mean(a * b, {0}, true)}, 0);
  EXPECT_THAT(valuesOf(moments), are({0, 1, 0}, 0.04));
}

TEST(InterpreterSymbolsTest, BindsAndChecksThem) {
  Function f = Function::fromText(R"(
    func.func @f(%x: !fusion.tensor<[2*n + k], f32>,
                 %k: i64 {fusion.size = #fusion.size<k>})
        -> (i64, !fusion.tensor<[3], f32>)
        attributes {fusion.symbols = {k = #fusion.symbol<max = 5>}} {
      %n = fusion.size n*k
      %head = fusion.slice %x from [0] : <[2*n + k], f32> to [3]
      return %n, %head : i64, !fusion.tensor<[3], f32>
    })",
                                  {.device = &emulatorDevice()})
                   .value();
  auto run = [&](int64_t size, int64_t k) {
    return interpret(
        f,
        {randomTensor(f.device(), Layout::dense(F32, {size}), 0).value(), k});
  };
  EXPECT_EQ(run(11, 3).value()[0].get<int64_t>(), 12);
  EXPECT_ERROR(
      run(12, 3), InvalidArgument,
      "expected dimension 0 of argument 0 (x) to be k + 2*n = 11, got 12");
  EXPECT_ERROR(run(12, 6), InvalidArgument, "expected k <= 5, got 6");
  EXPECT_ERROR(run(2, 0), InvalidArgument, "the slice to lie inside");
  EXPECT_ERROR(interpret(f, {}), InvalidArgument, "expected 2, got 0");

  Values made = randomArguments(f, {{{"n", 4}, {"k", 1}}}).value();
  EXPECT_EQ(made[0].tensor().sizes(), Dims{9});
  EXPECT_EQ(made[1].get<int64_t>(), 1);
  EXPECT_ERROR(randomArguments(f, {{{"k", 1}}}), InvalidArgument,
               "the symbol n");
  EXPECT_ERROR(randomArguments(f, {{{"m", 1}}}), InvalidArgument,
               "no symbol m");
}

TEST(InterpreterSymbolsTest, ACallBindsMore) {
  Graph graph;
  Expr ids = graph.call("range", {3}, {{I64, Shape{graph.symbol("k")}}})[0];
  graph.output(item(sum(ids, {0}) * ids.size(0)));
  auto range = [](std::span<const Value> values,
                  const CallContext &context) -> Result<Values> {
    int64_t count = values[0].get<int64_t>();
    return Values{
        randomTensor(context.device, Layout::dense(I64, {count}), 0, count)
            .value()};
  };
  Function f = graph
                   .compile({.device = &emulatorDevice(),
                             .externals = {{"range", range}}})
                   .value();
  EXPECT_EQ(interpret(f, {}).value()[0].get<int64_t>(), (0 + 1 + 2) * 3);
}

TEST(CompareTest, AppliesTheStatedTolerance) {
  auto tensor = [](DType dtype, const Numbers &values) {
    return Tensor::fromValues(emulatorDevice(), dtype, {1, 2}, values).value();
  };
  Tensor ones = tensor(F32, {1, 1});
  EXPECT_EQ(compare(tensor(F32, {1, 1 + 0x1p-15}), ones).value(), 0x1p-16);
  EXPECT_ERROR(compare(tensor(F32, {1, 1 + 0x1p-14}), ones), Internal,
               "1 of 2 elements disagree; at [0, 1] expected 1, got 1.00006");
  EXPECT_ERROR(compare(tensor(F32, {nan, inf}), ones), Internal, "2 of 2");
  EXPECT_ERROR(compare(tensor(F16, {1, 1}), ones), Internal,
               "got an f16 tensor");
  EXPECT_OK(compare(tensor(F32, {nan, inf}), tensor(F32, {-nan, inf})));
  EXPECT_OK(compare(-0.0, 0.0));
  EXPECT_ERROR(compare(-0.0, 0.0, Tolerance::exact()), Internal, "got -0");
  EXPECT_ERROR(
      compare(Value::list({1, INT64_MAX - 1}), Value::list({1, INT64_MAX})),
      Internal, "value 1: ");
}

} // namespace
} // namespace fuser::test
