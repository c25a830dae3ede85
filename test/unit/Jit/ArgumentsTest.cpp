//===- ArgumentsTest.cpp - Values that go in and out of a call ------------===//

#include "Support/JitTest.h"

namespace fuser::test {
namespace {

class ArgumentsTest : public JitTest {};
RUN_ON_EACH_DEVICE(ArgumentsTest);

constexpr std::string_view scaleRows = R"(
  !x = !fusion.tensor<[n, d], f32>
  func.func @scale(%x: !x, %weight: !fusion.tensor<[d], f32>, %gain: f64) -> !x {
    %w = fusion.broadcast %weight dims [1] : <[d], f32> to [n, d]
    %g = fusion.splat %gain : f64 to !x
    %xw = fusion.mul %x, %w : !x
    %y = fusion.mul %xw, %g : !x
    return %y : !x
  })";

TEST_P(ArgumentsTest, ErrorsNameTheArgumentBeforeAnythingLaunches) {
  Function scale = compile(scaleRows);
  Tensor x = ramp({2, 3}), w = ramp({3});
  // The second round finds a program and a plan in the caches.
  for (uint64_t round = 0; round < 2; ++round) {
    EXPECT_ERROR(scale(x, w), InvalidArgument,
                 "wrong number of arguments for @scale: expected 3, got 2");
    EXPECT_ERROR(scale(x, w, 1.0, 1.0), InvalidArgument, "expected 3, got 4");
    EXPECT_ERROR(scale(w, w, 1.0), InvalidArgument,
                 "argument 0 (x): expected rank 2 with sizes [n, d], got ");
    EXPECT_ERROR(scale(x, ramp({3}, DType::BF16), 1.0), InvalidArgument,
                 "argument 1 (weight): expected dtype f32, got a bf16 tensor");
    EXPECT_ERROR(scale(x, ramp({4}), 1.0), InvalidArgument,
                 "argument 1 (weight): expected sizes [d] = [3], got [4]; "
                 "d = 3, from dimension 1 of argument 0 (x)");
    EXPECT_ERROR(scale(x, 2, 1.0), InvalidArgument,
                 "argument 1 (weight): expected a tensor, got ");
    EXPECT_ERROR(scale(x, w, true), InvalidArgument,
                 "argument 2 (gain): expected a float, got ");
    EXPECT_ERROR(scale(x, w, Value()), InvalidArgument, "argument 2 (gain)");
    EXPECT_ERROR(scale(x, Tensor(device(), nullptr, w.layout()), 1.0),
                 InvalidArgument, "(weight): expected a nonzero address");
    EXPECT_ERROR(
        scale(Tensor(device(), x.data(), {DType::F32, {2, 3}, {1}}), w, 1.0),
        InvalidArgument, "argument 0 (x): expected 2 strides");
    EXPECT_EQ(stats().launches, round);
    EXPECT_EQ(read(first(scale(x, w, 2))), (Numbers{0, 2, 8, 0, 8, 20}));
  }
}

/// Has a name, and expects no other use.
struct OtherDevice : Device {
  const DeviceInfo &info() const override { return facts; }
  MOCK_METHOD(Allocator &, allocator, ());
  MOCK_METHOD(Link &, link, ());
  MOCK_METHOD(Result<std::unique_ptr<Kernel>>, load, (const KernelImage &));
  MOCK_METHOD(Result<std::unique_ptr<MatmulPlan>>, planMatmul,
              (const MatmulProblem &));
  MOCK_METHOD(Status, copyToDevice, (void *, const void *, size_t, Stream));
  MOCK_METHOD(Status, copyToHost, (void *, const void *, size_t, Stream));
  MOCK_METHOD(Status, copyOnDevice, (void *, const void *, size_t, Stream));
  MOCK_METHOD(Result<double>, time, (const std::function<Status()> &, Stream));
  MOCK_METHOD(uint32_t *, statusWord, ());
  MOCK_METHOD(Status, wait, (Stream));

  DeviceInfo facts{.name = "cuda:7"};
};

TEST_P(ArgumentsTest, RejectsATensorOfAnotherDevice) {
  testing::StrictMock<OtherDevice> other;
  Tensor w = ramp({3});
  EXPECT_ERROR(compile(scaleRows)(ramp({2, 3}),
                                  Tensor(other, w.data(), w.layout()), 1.0),
               InvalidArgument,
               "argument 1 (weight): expected a tensor on " +
                   device().info().name + ", got one on cuda:7");
}

TEST_P(ArgumentsTest, AListStandsForItsElements) {
  Value nested = Value::list({Value::list({ramp({3})}), 0.5});
  EXPECT_EQ(read(first(compile(scaleRows)(ramp({1, 3}), nested))),
            (Numbers{0, 0.5, 2}));
}

TEST_P(ArgumentsTest, EmptyTensorsLaunchNothing) {
  Function scale = compile(scaleRows);
  EXPECT_EQ(first(scale(ramp({0, 3}), ramp({3}), 1.0)).sizes(), (Dims{0, 3}));
  EXPECT_EQ(first(scale(ramp({2, 0}), ramp({0}), 1.0)).sizes(), (Dims{2, 0}));
  EXPECT_EQ(stats().launches, 0);
}

TEST_P(ArgumentsTest, SolvesForSymbolsAndChecksTheirRanges) {
  Function solve = compile(R"(
    func.func @solve(%sum: !fusion.tensor<[2*a + b], f32>,
                     %b: i64 {fusion.size = #fusion.size<b>}) -> i64
        attributes {fusion.symbols = {b = #fusion.symbol<min = 2, max = 8, divisor = 2>}} {
      %a = fusion.size a
      return %a : i64
    })");
  EXPECT_EQ(solve(ramp({10}), 4).value()[0].get<int64_t>(), 3);
  EXPECT_EQ(solve(ramp({10}), 2).value()[0].get<int64_t>(), 4);
  EXPECT_ERROR(solve(ramp({9}), 4), InvalidArgument,
               "argument 0 (sum): expected 2*a + 4 for an integer a, got 9");
  EXPECT_ERROR(solve(ramp({2}), 4), InvalidArgument, "expected a >= 0");
  EXPECT_ERROR(solve(ramp({10}), 0), InvalidArgument,
               "argument 1 (b): expected b >= 2, got 0");
  EXPECT_ERROR(solve(ramp({10}), 10), InvalidArgument, "expected b <= 8");
  EXPECT_ERROR(solve(ramp({10}), 3), InvalidArgument, "a multiple of 2");
}

TEST_P(ArgumentsTest, ChecksWhatOpsRequireOfSizes) {
  Function square = compile(R"(
    func.func @square(%x: !fusion.tensor<[n], f32>) -> !fusion.tensor<[2, 2], f32> {
      %negated = fusion.neg %x : <[n], f32>
      %y = fusion.reshape %negated : <[n], f32> to [2, 2]
      return %y : !fusion.tensor<[2, 2], f32>
    })");
  EXPECT_ERROR(square(ramp({5})), InvalidArgument, "<text>:4:12: ");
  EXPECT_ERROR(square(ramp({5})), InvalidArgument,
               "n = 5, from dimension 0 of argument 0 (x)");
  EXPECT_EQ(stats().launches, 0);
  EXPECT_EQ(read(first(square(ramp({4})))), (Numbers{0, -1, -2, -3}));
}

TEST_P(ArgumentsTest, ScalarsGoBothWays) {
  Function scalars = compile(R"(
    func.func @scalars(%x: !fusion.tensor<[n], i64>, %real: f64, %flag: i1, %k: i64)
        -> (f64, i1, i64, i64, f64, i1) {
      %ks = fusion.splat %k : i64 to <[n], i64>
      %shifted = fusion.add %x, %ks : <[n], i64>
      %largest = fusion.reduce max %shifted over [0] : <[n], i64>
      %item = fusion.item %largest : <[], i64>
      %size = fusion.size 2*n + 1
      %half = fusion.scalar -0.5
      %yes = fusion.scalar true
      return %real, %flag, %item, %size, %half, %yes : f64, i1, i64, i64, f64, i1
    })");
  // A double could not hold the sum.
  constexpr int64_t large = int64_t{1} << 60;
  Values results = scalars(ramp({4}, DType::I64), 1.25, false, large).value();
  EXPECT_EQ(results[0].get<double>(), 1.25);
  EXPECT_FALSE(results[1].get<bool>());
  EXPECT_EQ(results[2].get<int64_t>(), large + 3);
  EXPECT_EQ(results[3].get<int64_t>(), 9);
  EXPECT_EQ(results[4].get<double>(), -0.5);
  EXPECT_TRUE(results[5].get<bool>());
}

TEST_P(ArgumentsTest, WritesToAGivenOutputOfAnyStrides) {
  Function scale = compile(scaleRows);
  CountingAllocator allocator(device().allocator());
  for (const Dims &strides : {Dims{3, 1}, Dims{1, 2}, Dims{8, 2}}) {
    Tensor output = ramp({16}).view({2, 3}, strides, 1).value();
    Tensor result = first(
        scale.call({ramp({2, 3}), ramp({3}), 1.0}, {&allocator, {}, {output}}));
    EXPECT_EQ(result.data(), output.data());
    EXPECT_EQ(read(output), (Numbers{0, 1, 4, 0, 4, 10}));
  }
  EXPECT_EQ(allocator.counts().allocations, 0);
  EXPECT_EQ(stats().launches, 3);
}

TEST_P(ArgumentsTest, ValidatesGivenOutputsAndDonations) {
  Function scale = compile(scaleRows);
  Values arguments{ramp({2, 3}), ramp({3}), 1.0};
  auto into = [&](Values outputs) {
    return scale.call(arguments, {.outputs = std::move(outputs)});
  };
  EXPECT_ERROR(into({Value(), Value()}), InvalidArgument,
               "wrong number of outputs for @scale: expected 1, got 2");
  EXPECT_ERROR(into({ramp({3, 2})}), InvalidArgument,
               "output 0: expected sizes [n, d] = [2, 3], got [3, 2]");
  EXPECT_ERROR(into({ramp({2, 3}, DType::F64)}), InvalidArgument,
               "output 0: expected dtype f32");
  EXPECT_ERROR(into({ramp({3}).view({2, 3}, {0, 1}).value()}), InvalidArgument,
               "output 0: expected a tensor that does not overlap itself");
  EXPECT_ERROR(scale.call(arguments, {.donate = {3}}), InvalidArgument,
               "expected to donate one of 3 arguments, got position 3");
  EXPECT_EQ(stats().launches, 0);
}

TEST_P(ArgumentsTest, AnIndexOutOfRangeIsReportedLater) {
  Function pick = compile(R"(
    func.func @pick(%table: !fusion.tensor<[v], f32>, %ids: !fusion.tensor<[n], i64>)
        -> !fusion.tensor<[n], f32> {
      %picked = fusion.gather %table[%ids] dim 0 : <[v], f32>, <[n], i64>
      return %picked : !fusion.tensor<[n], f32>
    })");
  Tensor table = tensor(DType::F32, {3}, {5, 6, 7});
  Tensor bad = tensor(DType::I64, {3}, {2, 3, -1});
  Tensor good = tensor(DType::I64, {2}, {1, 0});

  Tensor picked = first(pick(table, bad));
  EXPECT_ERROR(device().synchronize(), IndexOutOfRange,
               "fusion.gather at <text>:4:17");
  EXPECT_EQ(read(picked), (Numbers{7, 0, 0}));

  // Timing waits for the kernel without asking for its errors.
  auto launch = [&]() -> Status {
    FUSER_CHECK(pick(table, bad));
    return {};
  };
  ASSERT_OK(device().time(launch, {}));
  EXPECT_ERROR(pick(table, good), IndexOutOfRange, "fusion.gather");
  EXPECT_EQ(read(first(pick(table, good))), (Numbers{6, 5}));
}

} // namespace
} // namespace fuser::test
