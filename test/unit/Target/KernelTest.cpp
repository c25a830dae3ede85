//===- KernelTest.cpp - Kernels behave alike on all devices ---------------===//

#include "Support/DeviceTest.h"
#include "Support/TestKernel.h"

#include <cmath>
#include <numeric>
#include <thread>

using namespace fuser;
using namespace fuser::test;
using testing::Each;
using testing::ElementsAre;
using testing::IsNan;

namespace {

std::vector<double> iota(size_t count) {
  std::vector<double> values(count);
  std::iota(values.begin(), values.end(), 0);
  return values;
}

class KernelTest : public DeviceTest {
protected:
  /// Runs a thread for each value, and returns as many values.
  std::vector<double> apply(const TestKernel &kernel, DType type,
                            const std::vector<double> &values,
                            uint32_t blocks = 1) const {
    Tensor in = tensor(type, {std::ssize(values)}, values);
    Tensor out = tensor(type, in.sizes(), std::vector<double>(values.size()));
    EXPECT_OK(kernel.run(blocks, values.size() / blocks, in, out));
    return out.toValues().value();
  }

  /// The same, for ops that turn `%x` into `%y`. `$T` stands for the type.
  std::vector<double> map(const std::string &ops, DType type,
                          const std::vector<double> &values) const {
    std::string body =
        "%x = LOAD %in[%i] : $T\n" + ops + "\nSTORE %y, %out[%i] : $T";
    body = std::regex_replace(body, std::regex(R"(\$T)"),
                              std::string(nameOf(type)));
    return apply({device(), body}, type, values);
  }
};
RUN_ON_EACH_DEVICE(KernelTest);

const char *const copy = R"(
  %x = LOAD %in[%i] : i32
  STORE %x, %out[%i] : i32)";

TEST_P(KernelTest, RunsEveryThreadOfEveryBlock) {
  TestKernel kernel(device(), copy);
  for (auto [blocks, threads] : {std::pair(1, 1), {12, 33}, {2, 1024}}) {
    std::vector<double> values = iota(size_t{1} * blocks * threads);
    EXPECT_EQ(apply(kernel, DType::I32, values, blocks), values);
  }
}

TEST_P(KernelTest, HostThreadsShareAKernel) {
  TestKernel kernel(device(), copy);
  std::array<std::jthread, 4> threads;
  for (std::jthread &thread : threads)
    thread = std::jthread([&] {
      for (int round = 0; round < 20; ++round)
        EXPECT_EQ(apply(kernel, DType::I32, iota(64), 2), iota(64));
    });
}

TEST_P(KernelTest, PacksParametersAtNaturalAlignment) {
  KernelImage image = compileGpuModule(R"(
    gpu.module @m {
      gpu.func @sum(%a: i32, %out: !llvm.ptr, %b: f64, %c: i32) kernel {
        %ac = arith.addi %a, %c : i32
        %float = arith.sitofp %ac : i32 to f64
        %sum = arith.addf %float, %b : f64
        llvm.store %sum, %out : f64, !llvm.ptr
        gpu.return
      }
    })",
                                       device().info())
                          .value();
  Tensor out = tensor(DType::F64, {}, {0});
  struct Parameters {
    int32_t a;
    std::byte *out;
    double b;
    int32_t c;
  } parameters{100, out.data(), 0.5, 20};
  std::span bytes = std::as_bytes(std::span(&parameters, 1))
                        .first(offsetof(Parameters, c) + sizeof(int32_t));
  MemoryRange range{out.data(), out.data() + sizeof(double), true};
  EXPECT_OK(device().load(image).value()->launch({1, 1, bytes, {&range, 1}}));
  EXPECT_THAT(out.toValues().value(), ElementsAre(120.5));
}

TEST_P(KernelTest, BarriersOrderSharedMemory) {
  TestKernel kernel(device(), R"(
    %x = LOAD %in[%i] : f32
    memref.store %x, %tile[%threadIndex] : memref<96xf32, #gpu.address_space<workgroup>>
    gpu.barrier
    %last = arith.constant 95 : index
    %mirror = arith.subi %last, %threadIndex : index
    %y = memref.load %tile[%mirror] : memref<96xf32, #gpu.address_space<workgroup>>
    STORE %y, %out[%i] : f32)",
                    "workgroup(%tile: memref<96xf32, "
                    "#gpu.address_space<workgroup>>)");
  std::vector<double> expected = iota(192);
  std::reverse(expected.begin(), expected.begin() + 96);
  std::reverse(expected.begin() + 96, expected.end());
  EXPECT_EQ(apply(kernel, DType::F32, iota(192), 2), expected);
}

TEST_P(KernelTest, ShufflesReadTheRightLane) {
  using Source = int (*)(int lane);
  std::pair<std::string, Source> modes[] = {
      {"xor", [](int lane) { return lane ^ 5; }},
      {"up", [](int lane) { return lane >= 5 ? lane - 5 : -1; }},
      {"down", [](int lane) { return lane < 27 ? lane + 5 : -1; }},
      {"idx", [](int) { return 5; }}};
  for (const auto &[mode, source] : modes) {
    std::vector<double> expected;
    for (int first : {0, 32})
      for (int lane = 0; lane < 32; ++lane)
        expected.push_back(source(lane) < 0 ? -1 : first + source(lane));
    for (DType type : {DType::F32, DType::F64})
      EXPECT_EQ(map(R"(
        %five = arith.constant 5 : i32
        %lanes = arith.constant 32 : i32
        %none = arith.constant -1.0 : $T
        %got, %valid = gpu.shuffle )" +
                        mode + R"( %x, %five, %lanes : $T
        %y = arith.select %valid, %got, %none : $T)",
                    type, iota(64)),
                expected)
          << mode << " on " << type;
  }
}

TEST_P(KernelTest, AtomicsLoseNoUpdate) {
  TestKernel kernel(device(), R"(
    %x = LOAD %in[%i] : f32
    %old = llvm.atomicrmw fadd %out, %x monotonic : !llvm.ptr, f32)");
  EXPECT_EQ(apply(kernel, DType::F32, iota(256), 4)[0], 255 * 128);
}

TEST_P(KernelTest, MaskedLanesTouchNoMemory) {
  TestKernel kernel(device(), R"(
    %mask = arith.constant dense<[true, true, true, false]> : vector<4xi1>
    %zero = arith.constant dense<0.0> : vector<4xf32>
    %x = llvm.intr.masked.load %in, %mask, %zero {alignment = 4 : i32}
      : (!llvm.ptr, vector<4xi1>, vector<4xf32>) -> vector<4xf32>
    STORE %x, %out[%c0] : vector<4xf32>)");
  Tensor in = tensor(DType::F32, {3}, {1, 2, 3});
  Tensor out = tensor(DType::F32, {4}, {9, 9, 9, 9});
  ASSERT_OK(kernel.run(1, 1, in, out));
  EXPECT_THAT(out.toValues().value(), ElementsAre(1, 2, 3, 0));
}

TEST_P(KernelTest, ReportsAFailedIndexCheckOnce) {
  uint32_t code = device().codeOfIndexCheck("the test's gather");
  auto word = reinterpret_cast<uintptr_t>(device().statusWord());
  TestKernel kernel(device(), "%code = arith.constant " + std::to_string(code) +
                                  " : i32\n%address = arith.constant " +
                                  std::to_string(word) + R"( : i64
    %status = llvm.inttoptr %address : i64 to !llvm.ptr
    STORE %code, %status[%c0] : i32)");
  Tensor unused = tensor(DType::F32, {}, {0});
  ASSERT_OK(kernel.run(1, 1, unused, unused));
  EXPECT_ERROR(device().synchronize(), IndexOutOfRange, "the test's gather");
  EXPECT_OK(device().synchronize());
}

TEST_P(KernelTest, OnlyAnFmaRoundsOnce) {
  // With e = 2^-bits, (1 + e)^2 - (1 + 2e) is e^2, which the product loses.
  for (auto [type, bits] : {std::pair(DType::BF16, 5),
                            {DType::F16, 6},
                            {DType::F32, 13},
                            {DType::F64, 27}}) {
    double e = std::ldexp(1, -bits);
    std::string addend = R"(
      %one = arith.constant 1.0 : $T
      %twice = arith.addf %x, %x : $T
      %c = arith.subf %one, %twice : $T
    )";
    EXPECT_THAT(map(addend + "%square = arith.mulf %x, %x : $T\n"
                             "%y = arith.addf %square, %c : $T",
                    type, {1 + e}),
                ElementsAre(0))
        << type;
    EXPECT_THAT(map(addend + "%y = math.fma %x, %x, %c : $T", type, {1 + e}),
                ElementsAre(e * e))
        << type;
  }
}

TEST_P(KernelTest, PackedArithmeticKeepsSubnormals) {
  for (auto [type, tiny] :
       {std::pair(DType::BF16, 0x1p-133), {DType::F16, 0x1p-24}}) {
    std::string body = std::regex_replace(
        R"(%x = LOAD %in[%i] : $V
           %sum = arith.addf %x, %x : $V
           %y = arith.maximumf %sum, %x : $V
           STORE %y, %out[%i] : $V)",
        std::regex(R"(\$V)"), "vector<4x" + std::string(nameOf(type)) + ">");
    Tensor values = tensor(type, {4}, {tiny, -3, 1.5, NAN});
    ASSERT_OK(TestKernel(device(), body).run(1, 1, values, values));
    EXPECT_THAT(values.toValues().value(),
                ElementsAre(2 * tiny, -3, 3, IsNan()));
  }
}

/// Expects `actual` within `relative` of `function` at each input.
void expectClose(const std::vector<double> &actual,
                 const std::vector<double> &inputs, DType type,
                 double (*function)(double), double relative) {
  for (size_t i = 0; i < inputs.size(); ++i) {
    double expected = function(inputs[i]);
    if (type == DType::F32)
      expected = static_cast<float>(expected);
    double error = std::isfinite(expected) ? relative * std::abs(expected) : 0;
    EXPECT_THAT(actual[i], testing::NanSensitiveDoubleNear(expected, error))
        << "at " << inputs[i];
  }
}

TEST_P(KernelTest, MathOpsMatchTheHostLibrary) {
  std::pair<std::string, double (*)(double)> ops[] = {
      {"math.acos %x", std::acos},
      {"math.acosh %x", std::acosh},
      {"math.asin %x", std::asin},
      {"math.asinh %x", std::asinh},
      {"math.atan %x", std::atan},
      {"math.atan2 %x, %c", [](double x) { return std::atan2(x, 3); }},
      {"math.atanh %x", std::atanh},
      {"math.cbrt %x", std::cbrt},
      {"math.ceil %x", std::ceil},
      {"math.cos %x", std::cos},
      {"math.cosh %x", std::cosh},
      {"math.erf %x", std::erf},
      {"math.erfc %x", std::erfc},
      {"math.exp %x", std::exp},
      {"math.exp2 %x", std::exp2},
      {"math.expm1 %x", std::expm1},
      {"math.floor %x", std::floor},
      {"math.log %x", std::log},
      {"math.log10 %x", std::log10},
      {"math.log1p %x", std::log1p},
      {"math.log2 %x", std::log2},
      {"math.powf %x, %c", [](double x) { return std::pow(x, 3); }},
      {"math.powf %c, %x", [](double x) { return std::pow(3, x); }},
      {"arith.remf %x, %c", [](double x) { return std::fmod(x, 3); }},
      {"math.round %x", std::round},
      {"math.roundeven %x", std::rint},
      {"math.rsqrt %x", [](double x) { return 1 / std::sqrt(x); }},
      {"math.sin %x", std::sin},
      {"math.sinh %x", std::sinh},
      {"math.sqrt %x", std::sqrt},
      {"math.tan %x", std::tan},
      {"math.tanh %x", std::tanh},
      {"math.trunc %x", std::trunc}};
  // The large inputs take the slow paths of the trigonometric functions.
  std::vector<double> inputs{0,  0x1p-20, 0.375,    -0.75,    1,         2.5,
                             -7, 0x5p20,  0x1.8p80, INFINITY, -INFINITY, NAN};
  for (const auto &[op, function] : ops)
    for (auto [type, ulp] :
         {std::pair(DType::F32, 0x1p-23), {DType::F64, 0x1p-52}}) {
      SCOPED_TRACE(op + " : " + std::string(nameOf(type)));
      expectClose(map("%c = arith.constant 3.0 : $T\n%y = " + op + " : $T",
                      type, inputs),
                  inputs, type, function, 6 * ulp);
    }
}

TEST_P(KernelTest, ApproximateInstructionsAreClose) {
  std::pair<std::string, double (*)(double)> instructions[] = {
      {"cos", std::cos},
      {"ex2", std::exp2},
      {"lg2", std::log2},
      {"rcp", [](double x) { return 1 / x; }},
      {"rsqrt", [](double x) { return 1 / std::sqrt(x); }},
      {"sin", std::sin},
      {"sqrt", std::sqrt}};
  std::vector<double> inputs{0.375, 2.5};
  for (const auto &[name, function] : instructions) {
    SCOPED_TRACE(name);
    expectClose(map("%y = llvm.call_intrinsic \"llvm.nvvm." + name +
                        ".approx.ftz.f\"(%x) : (f32) -> f32",
                    DType::F32, inputs),
                inputs, DType::F32, function, 0x1p-18);
  }
  expectClose(map("%y = llvm.intr.tanh(%x) {fastmathFlags = "
                  "#llvm.fastmath<afn>} : (f32) -> f32",
                  DType::F32, inputs),
              inputs, DType::F32, std::tanh, 0x1p-11);
}

TEST_P(KernelTest, FtzInstructionsFlushSubnormals) {
  auto exp2 = [&](const std::string &form) {
    return map("%y = llvm.call_intrinsic \"llvm.nvvm.ex2.approx" + form +
                   "\"(%x) : (f32) -> f32",
               DType::F32, {-140});
  };
  EXPECT_THAT(exp2(".ftz"), Each(0));
  EXPECT_THAT(exp2(""), Each(testing::DoubleNear(0x1p-140, 0x1p-148)));
}

TEST_P(KernelTest, RejectsABlockThatIsTooLarge) {
  Tensor values = tensor(DType::I32, {1025}, iota(1025));
  EXPECT_ERROR(TestKernel(device(), copy).run(1, 1025, values, values), Device,
               "kernel 'test'");
}

TEST_P(KernelTest, RejectsAMalformedImage) {
  EXPECT_ERROR(device().load({"test", "no code"}), Device, "cannot load");
}

} // namespace
