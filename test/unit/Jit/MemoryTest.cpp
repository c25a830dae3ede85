//===- MemoryTest.cpp - What a call allocates, and when it frees it -------===//

#include "Support/JitTest.h"

#include <cmath>
#include <map>

namespace fuser::test {
namespace {

class MemoryTest : public JitTest {
protected:
  /// The counts while the results are alive.
  static CountingAllocator::Counts measure(const Function &function,
                                           CountingAllocator &allocator,
                                           Values arguments,
                                           std::vector<size_t> donate = {}) {
    Values results =
        function
            .call(std::move(arguments), {.allocator = &allocator,
                                         .donate = std::move(donate),
                                         .budget = ample})
            .value();
    return allocator.counts();
  }
};
RUN_ON_EACH_DEVICE(MemoryTest);

constexpr std::string_view threeSegments = R"(
  !t = !fusion.tensor<[8, 8], f64>
  func.func @three(%x: !t) -> !t {
    %twice = fusion.add %x, %x : !t
    %a = fusion.cut %twice : !t
    %fourfold = fusion.add %a, %a : !t
    %b = fusion.cut %fourfold : !t
    %sine = fusion.sin %b : !t
    %out = fusion.add %sine, %sine : !t
    return %out : !t
  })";

TEST_P(MemoryTest, ThreeSegmentsFreeTwoTemporaries) {
  CountingAllocator allocator(device().allocator());
  Function three = compile(threeSegments, {.reuseInPlace = false});
  auto counts = measure(three, allocator, {ramp({8, 8}, DType::F64)});
  EXPECT_EQ(stats().launches, 3);
  EXPECT_EQ(counts.allocations, 3);
  EXPECT_EQ(counts.deallocations, 2);
  EXPECT_EQ(counts.peakBytes, 1024);
  EXPECT_EQ(stats().lastCallPeakBytes, 1024);
  EXPECT_EQ(allocator.counts().liveBytes, 0);
}

TEST_P(MemoryTest, AnArgumentThatTheCallerHoldsStays) {
  CountingAllocator allocator(device().allocator());
  Tensor x = ramp({8, 8}, DType::F64, &allocator);
  // The offer is declined, since `x` still refers to the storage.
  auto counts = measure(compile(threeSegments, {.reuseInPlace = false}),
                        allocator, {x}, {0});
  EXPECT_EQ(counts.deallocations, 2);
  EXPECT_EQ(counts.peakBytes, 1536);
  EXPECT_EQ(read(x), read(ramp({8, 8})));
}

TEST_P(MemoryTest, ADonatedArgumentIsFreedAfterItsLastUse) {
  CountingAllocator allocator(device().allocator());
  auto counts =
      measure(compile(threeSegments, {.reuseInPlace = false}), allocator,
              makeValues(ramp({8, 8}, DType::F64, &allocator)), {0});
  EXPECT_EQ(counts.deallocations, 3);
  EXPECT_EQ(counts.peakBytes, 1024);
}

TEST_P(MemoryTest, AnArgumentIsLetGoAfterItsLastUse) {
  CountingAllocator allocator(device().allocator());
  std::vector<size_t> live;
  auto look = [&](auto, auto) {
    live.push_back(allocator.counts().liveBytes);
    return Values();
  };
  Function function = compile(R"(
    !t = !fusion.tensor<[n], f32>
    func.func @uses(%x: !t, %returned: !fusion.tensor<[m], f32>)
        -> !fusion.tensor<[m], f32> {
      %y = fusion.neg %x : !t
      fusion.call "look"(%x, %returned) : (!t, !fusion.tensor<[m], f32>) -> ()
      fusion.call "look"(%y) : (!t) -> ()
      return %returned : !fusion.tensor<[m], f32>
    })",
                              {.externals = {{"look", look}}});
  Tensor returned = first(function.call(makeValues(
      ramp({64}, DType::F32, &allocator), ramp({2}, DType::F32, &allocator))));
  EXPECT_EQ(live, (std::vector<size_t>{264, 8}));
  EXPECT_EQ(read(returned), (Numbers{0, 1}));
}

/// Notes the tensors that it is asked for, as a framework would make them.
struct TensorAllocator final : Allocator {
  explicit TensorAllocator(Allocator &base) : base(base) {}

  Result<void *> allocate(size_t bytes, Stream stream) override {
    return base.allocate(bytes, stream);
  }
  void deallocate(void *block, size_t bytes, Stream stream) override {
    base.deallocate(block, bytes, stream);
  }
  Result<Allocation> allocateTensor(const std::shared_ptr<const Layout> &layout,
                                    Stream stream) override {
    Allocation block = base.allocateTensor(layout, stream).value();
    strides[block.storage.get()] = layout->strides;
    return block;
  }

  Allocator &base;
  std::map<const Storage *, Dims> strides;
};

TEST_P(MemoryTest, AnAllocatorFindsItsTensorInAResult) {
  TensorAllocator allocator(device().allocator());
  Tensor columns = ramp({64}, DType::F64).view({8, 8}, {1, 8}).value();
  Tensor out = first(compile(threeSegments).call({columns}, {&allocator}));
  EXPECT_EQ(allocator.strides.at(out.storage().get()), (Dims{1, 8}));
}

TEST_P(MemoryTest, KernelsWriteOverDyingBuffers) {
  Function three = compile(threeSegments);
  CountingAllocator allocator(device().allocator());
  EXPECT_EQ(measure(three, allocator, {ramp({8, 8}, DType::F64)}).peakBytes,
            512);

  Tensor x = ramp({8, 8}, DType::F64);
  std::byte *address = x.data();
  Tensor out = first(three.call(makeValues(std::move(x)), {.donate = {0}}));
  EXPECT_EQ(out.data(), address);
  Numbers values = read(out);
  for (size_t i = 0; i < values.size(); ++i)
    EXPECT_NEAR(values[i], 2 * std::sin(4.0 * static_cast<double>(i)), 1e-14);
}

TEST_P(MemoryTest, AResultThatIsReadIsNotFreed) {
  Function both = compile(R"(
    !t = !fusion.tensor<[2, 2], f64>
    func.func @both(%x: !t) -> (!t, !t) {
      %t = fusion.add %x, %x : !t
      %product = fusion.matmul %t, %t : !t, !t
      return %t, %product : !t, !t
    })",
                          {.reuseInPlace = false});
  CountingAllocator allocator(device().allocator());
  Values results = both.call({ramp({2, 2}, DType::F64)}, {&allocator}).value();
  EXPECT_EQ(allocator.counts().liveBytes, 64);
  EXPECT_EQ(read(results[0]), (Numbers{0, 2, 4, 6}));
  EXPECT_EQ(read(results[1]), (Numbers{8, 12, 24, 44}));
}

TEST_P(MemoryTest, TenBranchesHoldOneTemporaryAtATime) {
  // All temporaries are written first, so the order must change.
  std::ostringstream ir;
  ir << R"(!large = !fusion.tensor<[n], f32>
    !small = !fusion.tensor<[], f32>
    func.func @branches(%x: !large) -> !small {
      %total0 = fusion.constant 0.0 : !small
  )";
  for (int i = 0; i < 10; ++i)
    ir << "%k" << i << " = fusion.constant " << i + 2 << " : !large\n"
       << "%scaled" << i << " = fusion.mul %x, %k" << i << " : !large\n"
       << "%t" << i << " = fusion.cut %scaled" << i << " : !large\n";
  for (int i = 0; i < 10; ++i)
    ir << "%top" << i << " = fusion.reduce max %t" << i
       << " over [0] : !large\n"
       << "%total" << i + 1 << " = fusion.add %total" << i << ", %top" << i
       << " : !small\n";
  ir << "return %total10 : !small }";

  constexpr int64_t n = 1000;
  CountingAllocator allocator(device().allocator());
  Function branches = compile(ir.str(), {.reuseInPlace = false});
  EXPECT_EQ(read(first(branches.call(
                {ramp({n})}, {.allocator = &allocator, .budget = ample}))),
            Numbers{65.0 * (n - 1)});
  EXPECT_GE(allocator.counts().peakBytes, 4 * n);
  EXPECT_LE(allocator.counts().peakBytes, 4 * (n + 11));
}

/// Refuses all requests after the first.
class TightAllocator final : public Allocator {
public:
  explicit TightAllocator(Allocator &base) : base(base) {}
  Result<void *> allocate(size_t bytes, Stream stream) override {
    if (std::exchange(isSpent, true))
      return Error{ErrorKind::OutOfMemory, "spent"};
    return base.allocate(bytes, stream);
  }
  void deallocate(void *block, size_t bytes, Stream stream) override {
    base.deallocate(block, bytes, stream);
  }

private:
  Allocator &base;
  bool isSpent = false;
};

TEST_P(MemoryTest, ACallThatRunsOutOfMemoryLeaksNothing) {
  CountingAllocator counting(device().allocator());
  TightAllocator tight(counting);
  Function three = compile(threeSegments, {.reuseInPlace = false});
  EXPECT_ERROR(three.call({ramp({8, 8}, DType::F64)}, {&tight}), OutOfMemory,
               "spent");
  EXPECT_EQ(counting.counts().allocations, 1);
  EXPECT_EQ(counting.counts().liveBytes, 0);
}

} // namespace
} // namespace fuser::test
