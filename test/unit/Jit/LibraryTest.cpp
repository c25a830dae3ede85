//===- LibraryTest.cpp - Matrix products and registered functions ---------===//

#include "Support/JitTest.h"

namespace fuser::test {
namespace {

class LibraryTest : public JitTest {
protected:
  /// Multiplies `[batch, m, k]` by `[batch, k, n]` or `[k, n]`.
  static Numbers multiply(const Tensor &lhs, const Tensor &rhs) {
    int64_t m = lhs.sizes()[1], k = lhs.sizes()[2], n = rhs.sizes().back();
    Numbers a = read(lhs), b = read(rhs), product(lhs.sizes()[0] * m * n);
    for (int64_t i = 0; i < std::ssize(product); ++i)
      for (int64_t j = 0; j < k; ++j)
        product[i] += a[i / n * k + j] *
                      b[((i / n / m * k + j) * n + i % n) % std::ssize(b)];
    return product;
  }
};
RUN_ON_EACH_DEVICE(LibraryTest);

constexpr std::string_view batched = R"(
  !a = !fusion.tensor<[b, m, k], f32>
  !b = !fusion.tensor<[b, k, n], f32>
  func.func @batched(%a: !a, %b: !b) -> !fusion.tensor<[b, m, n], f32> {
    %c = fusion.matmul %a, %b : !a, !b
    return %c : !fusion.tensor<[b, m, n], f32>
  })";

TEST_P(LibraryTest, MultipliesABatchInEitherOrderWithoutACopy) {
  Function function = compile(batched);
  Tensor a = ramp({2, 3, 4}), b = ramp({2, 4, 5});
  for (const Tensor &lhs : {a, a.view({2, 3, 4}, {12, 1, 3}).value()})
    for (const Tensor &rhs : {b, b.view({2, 4, 5}, {20, 1, 4}).value(),
                              b.view({2, 4, 5}, {0, 8, 1}, 1).value()})
      EXPECT_EQ(read(first(function(lhs, rhs))), multiply(lhs, rhs));
  EXPECT_EQ(stats().matmuls, 6);
  EXPECT_EQ(stats().launches, 0);
}

TEST_P(LibraryTest, CopiesMatricesThatTheLibraryCannotUse) {
  Tensor a = ramp({48}).view({2, 3, 4}, {24, 8, 2}).value();
  Tensor b = ramp({40}).view({2, 4, 5}, {20, 5, -1}, 4).value();
  Tensor output = ramp({90}).view({2, 3, 5}, {45, 15, 3}).value();
  ASSERT_OK(compile(batched).call({a, b}, {.outputs = {output}}));
  EXPECT_EQ(read(output), multiply(a, b));
}

TEST_P(LibraryTest, AnEmptySumIsZero) {
  Function function = compile(batched);
  EXPECT_EQ(read(first(function(ramp({1, 2, 0}), ramp({1, 0, 2})))),
            Numbers(4, 0));
  EXPECT_EQ(first(function(ramp({0, 2, 3}), ramp({0, 3, 2}))).sizes(),
            (Dims{0, 2, 2}));
}

TEST_P(LibraryTest, ALinearLayerIsOneProduct) {
  Function linear = compile(R"(
    !x = !fusion.tensor<[b, s, k], f32>
    func.func @linear(%x: !x, %w: !fusion.tensor<[n, k], f32>,
                      %bias: !fusion.tensor<[n], f32>) -> !fusion.tensor<[b, s, n], f32> {
      %t = fusion.transpose %w [1, 0] : <[n, k], f32>
      %y = fusion.matmul %x, %t, %bias : !x, <[k, n], f32>, <[n], f32>
      return %y : !fusion.tensor<[b, s, n], f32>
    })");
  Tensor x = ramp({2, 3, 4}), w = ramp({5, 4});
  Numbers expected = multiply(x, w.view({4, 5}, {1, 4}).value());
  for (size_t i = 0; i < expected.size(); ++i)
    expected[i] += static_cast<double>(i % 5);
  EXPECT_EQ(read(first(linear(x, w, ramp({5})))), expected);
  EXPECT_EQ(stats().matmuls, 1);
  EXPECT_EQ(stats().launches, 0);
}

TEST_P(LibraryTest, TheBiasIsAddedBeforeRounding) {
  // Each product sums to 257, which bf16 rounds to 256, and each bias is 1.
  Function linear = compile(R"(
    func.func @linear(%x: !fusion.tensor<[m, k], bf16>, %w: !fusion.tensor<[k, n], bf16>,
                      %bias: !fusion.tensor<[n], bf16>) -> !fusion.tensor<[m, n], bf16> {
      %y = fusion.matmul %x, %w, %bias : <[m, k], bf16>, <[k, n], bf16>, <[n], bf16>
      return %y : !fusion.tensor<[m, n], bf16>
    })");
  for (int64_t m : {1, 18, 31, 128}) {
    for (int64_t n : {1, 3, 17, 64, 132}) {
      for (int64_t k : {2, 64, 65, 132, 2048}) {
        Numbers weights(k * n);
        std::fill_n(weights.begin(), n, 256);
        std::fill_n(weights.end() - n, n, 1);
        Tensor y = first(linear(tensor(DType::BF16, {m, k}, Numbers(m * k, 1)),
                                tensor(DType::BF16, {k, n}, weights),
                                tensor(DType::BF16, {n}, Numbers(n, 1))));
        EXPECT_TRUE(read(y) == Numbers(m * n, 258)) << toString({m, n, k});
      }
    }
  }
}

TEST_P(LibraryTest, AnOutputCannotWaitForTheSymbolOfACall) {
  Function halves = compile(R"(
    func.func @halves() -> !fusion.tensor<[k floordiv 2], f32> {
      %all = fusion.call "make"() : () -> !fusion.tensor<[k], f32>
      %half = fusion.slice %all from [0] : <[k], f32> to [k floordiv 2]
      return %half : !fusion.tensor<[k floordiv 2], f32>
    })",
                            {.externals = {{"make", [&](auto, auto) {
                                              return makeValues(ramp({4}));
                                            }}}});
  EXPECT_ERROR(halves.call({}, {.outputs = {ramp({2})}}), InvalidArgument,
               "expected no output for a result whose sizes only a later step "
               "determines");
  EXPECT_EQ(read(first(halves())), (Numbers{0, 1}));
}

constexpr std::string_view filter = R"(
  func.func @filter(%x: !fusion.tensor<[n], f32>, %limit: f64)
      -> (!fusion.tensor<[k - 1], f32>, i64, i1) {
    %negated = fusion.neg %x : <[n], f32>
    %kept, %all = fusion.call "above"(%negated, %limit)
        : (!fusion.tensor<[n], f32>, f64) -> (!fusion.tensor<[k], f32>, i1)
    %rest = fusion.slice %kept from [1] : <[k], f32> to [k - 1]
    %y = fusion.abs %rest : <[k - 1], f32>
    %k = fusion.size k
    return %y, %k, %all : !fusion.tensor<[k - 1], f32>, i64, i1
  })";

/// Returns the elements above a limit, and whether those are all.
Result<Values> above(std::span<const Value> arguments,
                     const CallContext &context) {
  Numbers kept = arguments[0].tensor().toValues(context.stream).value();
  size_t dropped = std::erase_if(
      kept, [&](double x) { return x <= arguments[1].get<double>(); });
  return makeValues(Tensor::fromValues(context.device, DType::F32,
                                       {std::ssize(kept)}, kept,
                                       {&context.allocator, context.stream})
                        .value(),
                    dropped == 0);
}

TEST_P(LibraryTest, ACallBindsASymbol) {
  Function function = compile(filter, {.externals = {{"above", above}}});
  Values results = function(ramp({6}), -3.5).value();
  EXPECT_EQ(read(results[0]), (Numbers{1, 2, 3}));
  EXPECT_EQ(results[1].get<int64_t>(), 4);
  EXPECT_FALSE(results[2].get<bool>());

  results = function(ramp({6}), -9.0).value();
  EXPECT_EQ(read(results[0]), (Numbers{1, 2, 3, 4, 5}));
  EXPECT_TRUE(results[2].get<bool>());
  EXPECT_EQ(stats().externalCalls, 2);
  EXPECT_EQ(stats().programsCompiled, 1);

  CountingAllocator allocator(device().allocator());
  EXPECT_ERROR(function.call({ramp({6}), 1.0}, {&allocator}), InvalidArgument,
               "k = 0, from dimension 0 of result 0 of \"above\"");
  EXPECT_EQ(allocator.counts().liveBytes, 0);
}

constexpr std::string_view wrapper = R"(
  !t = !fusion.tensor<[n], f32>
  func.func @wrapper(%x: !t) -> !t {
    %y = fusion.call "f"(%x) : (!t) -> !t
    %z = fusion.neg %y : !t
    return %z : !t
  })";

TEST_P(LibraryTest, AResultThatOthersHoldIsNeverOverwritten) {
  Tensor memory = ramp({6});
  for (int64_t stride : {1, 2}) {
    auto f = [&](auto, auto) {
      return makeValues(memory.view({3}, {stride}).value());
    };
    auto step = static_cast<double>(stride);
    EXPECT_EQ(
        read(first(compile(wrapper, {.externals = {{"f", f}}})(ramp({3})))),
        (Numbers{0, -step, -2 * step}));
  }
  EXPECT_EQ(read(memory), read(ramp({6})));
}

TEST_P(LibraryTest, ARegisteredFunctionSeesTheStridesOfACut) {
  std::vector<std::pair<Dims, Numbers>> seen;
  auto look = [&](std::span<const Value> arguments, const CallContext &) {
    for (const Value &argument : arguments)
      seen.emplace_back(argument.tensor().strides(), read(argument));
    return Values();
  };
  Function function = compile(R"(
    !t = !fusion.tensor<[n, d], f32>
    func.func @show(%x: !t) {
      %twice = fusion.add %x, %x : !t
      %stored = fusion.cut %twice strides [1, n + 3] : !t
      %copied = fusion.cut %x strides [1, n] : !t
      fusion.call "look"(%stored, %copied) : (!t, !t) -> ()
      return
    })",
                              {.externals = {{"look", look}}});
  ASSERT_OK(function(ramp({2, 3})));
  EXPECT_EQ(seen, (decltype(seen){{{1, 5}, {0, 2, 4, 6, 8, 10}},
                                  {{1, 2}, {0, 1, 2, 3, 4, 5}}}));
  EXPECT_EQ(stats().launches, 2);
}

TEST_P(LibraryTest, AResultInTheExpectedOrderIsNotCopied) {
  auto make = [&](auto, auto) {
    return makeValues(ramp({6}).view({2, 3}, {1, 2}).value());
  };
  for (auto [order, copies] : {std::pair(Dims{1, 0}, 0), {Dims(), 1}}) {
    resetStats();
    Graph graph;
    graph.output(graph.call("make", {}, {{DType::F32, Shape{2, 3}, order}})[0]);
    Function function =
        graph.compile({.device = &device(), .externals = {{"make", make}}})
            .value();
    EXPECT_EQ(read(first(function())), (Numbers{0, 2, 4, 1, 3, 5}));
    EXPECT_EQ(stats().launches, copies);
  }
}

TEST_P(LibraryTest, FaultsOfARegisteredFunctionAreErrors) {
  auto callWith = [&](ExternalFunction f) {
    return compile(wrapper, {.externals = {{"f", std::move(f)}}})(ramp({3}));
  };
  EXPECT_ERROR(compile(wrapper)(ramp({3})), InvalidProgram,
               "@wrapper calls \"f\", but no function of that name");
  EXPECT_ERROR(
      callWith([](auto, auto) { return Error{ErrorKind::Device, "broke"}; }),
      Device, "in the call to \"f\": broke");
  EXPECT_ERROR(
      callWith([](auto, auto) -> Values { throw std::range_error("threw"); }),
      InvalidArgument, "in the call to \"f\": threw");
  EXPECT_ERROR(callWith([](auto, auto) { return Values(); }), InvalidArgument,
               "wrong number of results from \"f\": expected 1, got 0");
  EXPECT_ERROR(callWith([&](auto, auto) { return makeValues(ramp({4})); }),
               InvalidArgument,
               "result 0 of \"f\": expected sizes [n] = [3], got [4]");
}

} // namespace
} // namespace fuser::test
