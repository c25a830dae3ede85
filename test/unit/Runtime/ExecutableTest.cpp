//===- ExecutableTest.cpp - Plans and variants, without the compiler ------===//

#include "fuser/Runtime/Executable.h"
#include "Support/Results.h"
#include "fuser/Runtime/Stats.h"
#include "fuser/Target/Emulator/Emulator.h"

#include <cstring>

namespace fuser {
namespace {

using Op = SizeTable::Op;
using Kind = KernelParameter::Kind;

/// What the kernel of these tests is given.
struct Parameters {
  int32_t size;
  std::byte *input, *output, *workspace;
};

class RecordingKernel final : public Kernel {
public:
  explicit RecordingKernel(Parameters &last) : last(last) {}
  Status launch(const Launch &launch) const override {
    EXPECT_EQ(launch.parameters.size(), sizeof(last));
    std::memcpy(&last, launch.parameters.data(), sizeof(last));
    return {};
  }

private:
  Parameters &last;
};

/// One launch from `[n]` to `[n]`, with a variant for each hundred of `n`.
class ExecutableTest : public testing::Test {
protected:
  static Program makeProgram() {
    Program program{.name = "f", .results = {1}, .segments = {"kernel"}};
    SizeId zero = program.sizes.add(Op::Constant, 0);
    SizeId one = program.sizes.add(Op::Constant, 1);
    SizeId n = program.sizes.add(Op::Symbol, 0);
    program.arguments = {{.name = "x", .rank = 1, .spelling = "[n]"}};
    program.slots = {{DType::F32, true, {n}, {one}, 0},
                     {DType::F32, true, {n}, {one}, 1}};
    program.phases = {{.symbols = {{.name = "n", .scale = one, .addend = zero}},
                       .steps = {{Step::Alloc{}, {}, {1}},
                                 {Step::Launch{0, {n}}, {0}, {1}}}}};
    return program;
  }

  std::shared_ptr<const LoadedVariant> makeVariant(int64_t example) {
    ++misses;
    Variant variant;
    SizeId n = variant.sizes.add(Op::Symbol, 0);
    variant.guards = {{n, example / 100 * 100, (example / 100 * 100) + 99}};
    variant.workspace = n;
    variant.passes = {n};
    variant.parameters = {{Kind::Size, n, 4},
                          {Kind::Operand, 0},
                          {Kind::Operand, 1},
                          {Kind::Workspace}};
    return std::make_shared<const LoadedVariant>(
        std::move(variant), std::make_unique<RecordingKernel>(last));
  }

  void SetUp() override {
    Environment environment{&device};
    environment.findVariant = [&](size_t, std::span<const int64_t> symbols) {
      return makeVariant(symbols[0] + guardError);
    };
    executable = Executable::create(makeProgram(), environment).value();
    resetStats();
  }

  Tensor makeInput(int64_t n) {
    return Tensor::empty(device, Layout::dense(DType::F32, {n})).value();
  }

  Result<Values> run(Value input) {
    Values arguments{std::move(input)};
    return executable->run(arguments, {&allocator});
  }

  Device &device = emulatorDevice();
  CountingAllocator allocator{device.allocator()};
  std::unique_ptr<Executable> executable;
  Parameters last{};
  int misses = 0;
  int64_t guardError = 0;
};

TEST_F(ExecutableTest, ARepeatedCallOnlyPatchesAddresses) {
  for (const Tensor &input : {makeInput(10), makeInput(10)}) {
    Values results = run(input).value();
    EXPECT_EQ(last.size, 10);
    EXPECT_EQ(last.input, input.data());
    EXPECT_EQ(last.output, results[0].tensor().data());
  }
  EXPECT_EQ(stats().plansMade, 1U);
  EXPECT_EQ(stats().launches, 2U);
}

TEST_F(ExecutableTest, AsksForAVariantOnlyWhenNoGuardHolds) {
  for (int64_t n : {10, 99, 100, 50, 199})
    ASSERT_OK(run(makeInput(n)));
  EXPECT_EQ(misses, 2);
}

TEST_F(ExecutableTest, RefusesAVariantWhoseGuardFails) {
  guardError = 100;
  EXPECT_ERROR(run(makeInput(10)), Internal, "is not valid there");
  EXPECT_EQ(stats().launches, 0U);
}

TEST_F(ExecutableTest, TheWorkspaceLivesAroundTheLaunch) {
  Values results = run(makeInput(10)).value();
  EXPECT_NE(last.workspace, nullptr);
  EXPECT_EQ(allocator.counts().liveBytes, 40U);
  EXPECT_EQ(allocator.counts().peakBytes, 50U);
  EXPECT_EQ(stats().lastCallPeakBytes, 50U);
}

TEST_F(ExecutableTest, NothingToWriteNeedsNoVariant) {
  ASSERT_OK(run(makeInput(0)));
  EXPECT_EQ(misses, 0);
  EXPECT_EQ(allocator.counts().allocations, 0U);
}

TEST_F(ExecutableTest, KeepsABoundedNumberOfPlans) {
  auto count = static_cast<int64_t>(Executable::planCapacity) + 1;
  for (int64_t n = 1; n <= count; ++n)
    ASSERT_OK(run(makeInput(n)));
  resetStats();
  ASSERT_OK(run(makeInput(2)));
  EXPECT_EQ(stats().plansMade, 0U);
  ASSERT_OK(run(makeInput(1)));
  EXPECT_EQ(stats().plansMade, 1U);
}

} // namespace
} // namespace fuser
