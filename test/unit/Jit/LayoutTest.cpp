//===- LayoutTest.cpp - Strides, views and updates in place ---------------===//

#include "Support/JitTest.h"

#include <random>

namespace fuser::test {
namespace {

using testing::ContainsRegex, testing::HasSubstr, testing::Not;

class LayoutTest : public JitTest {};
RUN_ON_EACH_DEVICE(LayoutTest);

constexpr std::string_view relu = R"(
  !t = !fusion.tensor<[n, c, h, w], f32>
  func.func @relu(%x: !t) -> !t {
    %zero = fusion.constant 0.0 : !t
    %y = fusion.max %x, %zero : !t
    return %y : !t
  })";

TEST_P(LayoutTest, ChannelsLastStaysSoInOneVectorizedKernel) {
  Function function = compile(relu);
  Tensor x = ramp({512}).view({2, 4, 8, 8}, {256, 1, 32, 4}).value();
  Tensor y = first(function(x));
  EXPECT_EQ(y.strides(), x.strides());
  EXPECT_EQ(read(y), read(x));
  EXPECT_EQ(stats().launches, 1);

  std::string ptx = function.kernels().at(0).ptx().value();
  EXPECT_THAT(ptx, ContainsRegex(R"(ld\.global[.a-z]*\.(v4\..32|v2\..64))"));
  EXPECT_THAT(ptx, ContainsRegex(R"(st\.global\.(v4\..32|v2\..64))"));
  EXPECT_THAT(ptx, Not(HasSubstr(".shared")));
}

TEST_P(LayoutTest, AnyStridesAndAlignmentAreValid) {
  Function function = compile(relu);
  Tensor memory = ramp({1000});
  std::mt19937 random(1);
  for (int trial = 0; trial < 12; ++trial) {
    Dims sizes, strides;
    for (int axis = 0; axis < 4; ++axis) {
      sizes.push_back(std::uniform_int_distribution(1, 4)(random));
      strides.push_back(Dims{0, 1, -1, 2, 4, 16, -12, 37}[random() % 8]);
    }
    SCOPED_TRACE(toString(sizes) + " " + toString(strides));
    Tensor x = memory.view(sizes, strides, 500 + trial).value();
    EXPECT_EQ(read(first(function(x))), read(x));
  }
}

TEST_P(LayoutTest, NeitherSizesNorAxesOfSizeOneMakeANewProgram) {
  Function function = compile(relu);
  Tensor memory = ramp({100});
  auto run = [&](Dims sizes, Dims strides) {
    Tensor x = memory.view(std::move(sizes), std::move(strides)).value();
    EXPECT_EQ(read(first(function(x))), read(x));
    return stats().programsCompiled;
  };
  EXPECT_EQ(run({2, 2, 2, 2}, {8, 4, 2, 1}), 1);
  EXPECT_EQ(run({1, 3, 1, 5}, {77, 5, 0, 1}), 1);
  EXPECT_EQ(run({2, 2, 2, 2}, {16, 8, 4, 1}), 2);
  EXPECT_EQ(run({2, 3, 2, 3}, {42, 14, 7, 1}), 2);
}

TEST_P(LayoutTest, TheStrideOfAnAxisOfSizeOneBindsNoSymbol) {
  Function function = compile(R"(
    !t = !fusion.tensor<[n, 3, d], f32>
    func.func @same(%x: !t) -> !t {
      %y = fusion.copy %x : !t
      return %y : !t
    })");
  for (int64_t ignored : {0, 7, 30, -3}) {
    Tensor x = ramp({30}).view({1, 3, 2}, {ignored, 10, 1}).value();
    EXPECT_EQ(read(first(function(x))), (Numbers{0, 1, 10, 11, 20, 21}));
  }
}

TEST_P(LayoutTest, TheSignatureIsAPromiseBothWays) {
  Function function = compile(R"(
    !t = !fusion.tensor<[n, d], f32>
    func.func @to_columns(%x: !t {fusion.order = array<i64: 0, 1>})
        -> (!t {fusion.order = array<i64: 1, 0>}) {
      return %x : !t
    })");
  Tensor x = ramp({2, 3}), columns = first(function(x));
  EXPECT_EQ(columns.strides(), (Dims{1, 2}));
  EXPECT_EQ(read(columns), read(x));
  EXPECT_ERROR(
      function(columns), InvalidArgument,
      "argument 0 (x): expected strides [3, 1] for sizes [2, 3], got [1, 2]");
  EXPECT_ERROR(function.call({x}, {.outputs = {ramp({2, 3})}}), InvalidArgument,
               "output 0: expected strides [1, 2]");
}

constexpr std::string_view oddColumns = R"(
  func.func @odd_columns(%x: !fusion.tensor<[n, 2*d], f32>)
      -> !fusion.tensor<[d, n, 1], f32> {
    %odd = fusion.slice %x from [0, 1] step [1, 2] : <[n, 2*d], f32> to [n, d]
    %t = fusion.transpose %odd [1, 0] : <[n, d], f32>
    %y = fusion.reshape %t : <[d, n], f32> to [d, n, 1]
    return %y : !fusion.tensor<[d, n, 1], f32>
  })";

TEST_P(LayoutTest, AViewLaunchesNothingAndKeepsItsMemoryAlive) {
  CountingAllocator allocator(device().allocator());
  Function function = compile(oddColumns);
  Tensor view = first(function.call(
      makeValues(ramp({2, 4}, DType::F32, &allocator)), {&allocator}));
  EXPECT_EQ(read(view), (Numbers{1, 5, 3, 7}));
  EXPECT_EQ(stats().launches, 0);
  EXPECT_EQ(allocator.counts().allocations, 1);
  EXPECT_EQ(allocator.counts().deallocations, 0);
}

TEST_P(LayoutTest, AViewIsCopiedIntoAGivenOutput) {
  Tensor output = ramp({2, 2, 1});
  ASSERT_OK(compile(oddColumns).call({ramp({2, 4})}, {.outputs = {output}}));
  EXPECT_EQ(read(output), (Numbers{1, 5, 3, 7}));
}

TEST_P(LayoutTest, AReshapeCopiesOnlyWhereStridesDemandIt) {
  Function flatten = compile(R"(
    func.func @flatten(%x: !fusion.tensor<[n, d], f32>) -> !fusion.tensor<[n*d], f32> {
      %y = fusion.reshape %x : <[n, d], f32> to [n*d]
      return %y : !fusion.tensor<[n*d], f32>
    })");
  Tensor x = ramp({2, 3});
  EXPECT_EQ(first(flatten(x)).data(), x.data());
  EXPECT_EQ(stats().launches, 0);
  EXPECT_EQ(read(first(flatten(x.view({3, 2}, {1, 3}).value()))),
            (Numbers{0, 3, 1, 4, 2, 5}));
  EXPECT_EQ(stats().launches, 1);
}

constexpr std::string_view accumulate = R"(
  !t = !fusion.tensor<[n], f32>
  func.func @accumulate(%x: !t, %y: !t) -> (!t {fusion.updates = 0}) {
    %sum = fusion.add %x, %y : !t
    return %sum : !t
  })";

TEST_P(LayoutTest, AnUpdateRunsInPlace) {
  CountingAllocator allocator(device().allocator());
  Tensor memory = ramp({6}), even = memory.view({3}, {2}).value();
  Function function = compile(accumulate);
  EXPECT_EQ(first(function.call({even, ramp({3})}, {&allocator})).data(),
            even.data());
  EXPECT_EQ(read(memory), (Numbers{0, 1, 3, 3, 6, 5}));
  EXPECT_EQ(stats().launches, 1);
  EXPECT_EQ(allocator.counts().allocations, 0);

  EXPECT_ERROR(
      function(memory.view({3}, {0}).value(), even), InvalidArgument,
      "argument 0 (x): expected a tensor that does not overlap itself");
  EXPECT_ERROR(
      function.call({even, even}, {.outputs = {even}}), InvalidArgument,
      "output 0: expected nothing, since the result updates an argument");
}

TEST_P(LayoutTest, ReadsSeeOldValuesWhereArgumentsOverlap) {
  constexpr int64_t n = 5000;
  Function function = compile(accumulate);
  Tensor x = ramp({n});
  ASSERT_OK(function(x, x.view({n}, {-1}, n - 1).value()));
  EXPECT_EQ(read(x), Numbers(n, n - 1));
  ASSERT_OK(function(x, x));
  EXPECT_EQ(read(x), Numbers(n, 2 * (n - 1)));
}

TEST_P(LayoutTest, AGivenOutputMayOverlapAnArgument) {
  constexpr int64_t n = 5000;
  Tensor memory = ramp({n + 1});
  Dims sizes{1, 1, 1, n}, strides{0, 0, 0, 1};
  Tensor shifted = memory.view(sizes, strides, 1).value();
  ASSERT_OK(compile(relu).call({memory.view(sizes, strides).value()},
                               {.outputs = {shifted}}));
  EXPECT_EQ(read(shifted), read(ramp({n})));
}

TEST_P(LayoutTest, UpdatesMaySwapAndTransposeTheirArguments) {
  Function swap = compile(R"(
    !t = !fusion.tensor<[n, n], f32>
    func.func @swap(%a: !t, %b: !t)
        -> (!t {fusion.updates = 0}, !t {fusion.updates = 1}, !t) {
      %t = fusion.transpose %a [1, 0] : !t
      return %b, %t, %a : !t, !t, !t
    })");
  Tensor a = ramp({2, 2}), b = tensor(DType::F32, {2, 2}, {4, 5, 6, 7});
  Values results = swap(a, b).value();
  EXPECT_EQ(read(a), (Numbers{4, 5, 6, 7}));
  EXPECT_EQ(read(b), (Numbers{0, 2, 1, 3}));
  EXPECT_EQ(read(results[2]), (Numbers{0, 1, 2, 3}));
}

TEST_P(LayoutTest, ACacheUpdateAllocatesNothing) {
  Function append = compile(R"(
    !cache = !fusion.tensor<[m, d], f32>
    func.func @append(%cache: !cache, %at: !fusion.tensor<[n], i64>,
                      %rows: !fusion.tensor<[n, d], f32>)
        -> (!cache {fusion.updates = 0}) {
      %new = fusion.scatter set unique %cache[%at], %rows dim 0 : !cache, <[n], i64>
      return %new : !cache
    })");
  CountingAllocator allocator(device().allocator());
  Tensor cache = ramp({3, 2});
  ASSERT_OK(append.call(
      {cache, tensor(DType::I64, {1}, {1}), tensor(DType::F32, {1, 2}, {8, 9})},
      {&allocator}));
  EXPECT_EQ(read(cache), (Numbers{0, 1, 8, 9, 4, 5}));
  EXPECT_EQ(stats().launches, 1);
  EXPECT_EQ(allocator.counts().allocations, 0);
}

TEST_P(LayoutTest, StatedStridesMustKeepElementsApart) {
  Function function = compile(R"(
    !t = !fusion.tensor<[n, d], f32>
    func.func @f(%x: !t) -> !t {
      %y = fusion.neg %x : !t
      %z = fusion.cut %y strides [4, 1] : !t
      return %z : !t
    })");
  EXPECT_EQ(read(first(function(ramp({2, 2})))), (Numbers{0, -1, -2, -3}));
  EXPECT_ERROR(function(ramp({2, 5})), InvalidProgram, "of [2, 5] apart");
}

} // namespace
} // namespace fuser::test
