//===- RepeatedCallsTest.cpp - Arenas, replays and the heap ---------------===//

#include "Support/JitTest.h"

#include <cstdlib>

static thread_local size_t heapAllocations = 0;

void *operator new(size_t bytes, std::align_val_t alignment) {
  ++heapAllocations;
  auto unit = static_cast<size_t>(alignment);
  if (void *block = std::aligned_alloc(unit, fuser::roundUp(bytes, unit)))
    return block;
  throw std::bad_alloc();
}
void *operator new(size_t bytes) {
  return operator new(bytes, std::align_val_t{alignof(std::max_align_t)});
}
// A sanitizer has these too, and its own would not call those above.
void *operator new(size_t bytes, const std::nothrow_t &) noexcept {
  return operator new(bytes);
}
void *operator new(size_t bytes, std::align_val_t alignment,
                   const std::nothrow_t &) noexcept {
  return operator new(bytes, alignment);
}
void operator delete(void *block) noexcept { std::free(block); }
void operator delete(void *block, size_t) noexcept { std::free(block); }
void operator delete(void *block, size_t, std::align_val_t) noexcept {
  std::free(block);
}
void operator delete(void *block, std::align_val_t) noexcept {
  std::free(block);
}

namespace fuser::test {
namespace {

/// Doubles `x` and adds `addend` in each of several kernels.
Graph makeChain(
    int length,
    const std::function<Expr(Graph &, const Expr &, int)> &after = {}) {
  Graph graph;
  Expr x = graph.input({graph.symbol("n")}, DType::F32);
  Expr addend = graph.scalarInput(DType::F64);
  for (int i = 0; i < length; ++i) {
    x = cut(x + x + addend);
    x = after ? after(graph, x, i) : x;
  }
  graph.output(x);
  return graph;
}

class RepeatedCallsTest : public JitTest {
protected:
  Function build(const Graph &graph, ExternalFunctions externals = {}) const {
    return graph
        .compile({.device = &device(),
                  .externals = std::move(externals),
                  .reuseInPlace = false})
        .value();
  }
};
RUN_ON_EACH_DEVICE(RepeatedCallsTest);

TEST_P(RepeatedCallsTest, SmallTemporariesShareOneBlock) {
  CountingAllocator allocator(device().allocator());
  Numbers y =
      read(first(build(makeChain(6)).call({ramp({256}), 1.0}, {&allocator})));
  EXPECT_EQ(y[3], 3 * 64 + 63);
  EXPECT_EQ(allocator.counts().allocations, 2);
  EXPECT_EQ(allocator.counts().peakBytes, 3 * 1024);
  EXPECT_EQ(allocator.counts().liveBytes, 0);
  EXPECT_EQ(stats().lastCallPeakBytes, 2 * 1024);
}

TEST_P(RepeatedCallsTest, AFunctionGetsATensorOfItsOwn) {
  std::optional<Tensor> kept;
  auto keep = [&](std::span<const Value> arguments, auto) {
    kept = arguments[0].tensor();
    return Values();
  };
  Graph graph = makeChain(6, [](Graph &chain, const Expr &x, int i) {
    if (i == 1)
      chain.call("keep", {x}, {});
    return x;
  });
  ASSERT_OK(build(graph, {{"keep", keep}})(ramp({2}), 1.0));
  EXPECT_EQ(read(kept.value()), (Numbers{3, 7}));
}

TEST_P(RepeatedCallsTest, ATicketHoldsNoArena) {
  Graph graph = makeChain(8, [](Graph &chain, const Expr &x, int i) {
    if (i == 3)
      chain.suspend({x}, {});
    return x;
  });
  CountingAllocator allocator(device().allocator());
  Values forward = build(graph).call({ramp({256}), 0.0}, {&allocator}).value();
  EXPECT_EQ(allocator.counts().liveBytes, 1024);
  EXPECT_EQ(read(first(forward[1].get<Ticket>().resume({})))[1], 256);
  EXPECT_EQ(allocator.counts().allocations, 4);
}

TEST_P(RepeatedCallsTest, AReplayNeedsTheSameAddressesAndScalars) {
  CachingAllocator allocator(device().allocator(), {});
  Function chain = build(makeChain(3));
  auto call = [&](const Tensor &x, double addend) {
    return read(first(
        chain.call({x, addend}, {.allocator = &allocator, .replay = true})));
  };
  Tensor x = ramp({2});
  for (int i = 0; i < 6; ++i)
    EXPECT_EQ(call(x, 1), (Numbers{7, 15}));
  EXPECT_EQ(stats().replays, 3);
  EXPECT_EQ(stats().launches, 18);

  EXPECT_EQ(call(x, 2), (Numbers{14, 22}));
  Tensor other = tensor(DType::F32, {2}, {5, 6});
  EXPECT_EQ(call(other, 1), (Numbers{47, 55}));
  EXPECT_EQ(stats().replays, 3);

  ASSERT_OK(device().copyOnDevice(x.data(), other.data(), 8, {}));
  EXPECT_EQ(call(x, 1), (Numbers{47, 55}));
  EXPECT_EQ(stats().replays, 4);
}

TEST_P(RepeatedCallsTest, AFunctionSeesTheLaunchesBeforeIt) {
  Numbers seen;
  auto look = [&](std::span<const Value> arguments, auto) {
    seen.push_back(read(arguments[0])[0]);
    return Values();
  };
  Graph graph = makeChain(8, [](Graph &chain, const Expr &x, int i) {
    if (i == 3)
      chain.call("look", {x}, {});
    return x;
  });
  Function chain = build(graph, {{"look", look}});
  for (double addend : {1, 2, 3})
    EXPECT_EQ(read(first(chain.call({ramp({1}), addend}, {.replay = true}))),
              Numbers{255 * addend});
  EXPECT_EQ(seen, (Numbers{15, 30, 45}));
}

/// Has no memory and runs nothing, so all that a call costs is the runtime's.
class IdleDevice final : public Device, public Allocator {
public:
  const DeviceInfo &info() const override { return description; }
  Allocator &allocator() override { return *this; }
  Link &link() override { return emulatorDevice().link(); }
  uint32_t *statusWord() override { return &status; }

  Result<void *> allocate(size_t, Stream) override {
    return std::bit_cast<void *>(size_t{1} << 40);
  }
  void deallocate(void *, size_t, Stream) override {}

  Result<std::unique_ptr<Kernel>> load(const KernelImage &) override {
    return std::make_unique<Idle>();
  }
  Result<std::unique_ptr<MatmulPlan>>
  planMatmul(const MatmulProblem &) override {
    return std::make_unique<Idle>();
  }
  bool canReplay(Stream) override { return true; }

  Status copyToDevice(void *, const void *, size_t, Stream) override {
    return {};
  }
  Status copyToHost(void *, const void *, size_t, Stream) override {
    return {};
  }
  Status copyOnDevice(void *, const void *, size_t, Stream) override {
    return {};
  }
  Result<double> time(const std::function<Status()> &, Stream) override {
    return 0.0;
  }

private:
  struct Idle final : Kernel, MatmulPlan {
    Status launch(const Launch &) const override { return {}; }
    size_t workspaceBytes() const override { return 64; }
    Status run(const MatmulOperands &, Stream) const override { return {}; }
  };

  Status wait(Stream) override { return {}; }

  DeviceInfo description{.name = "idle"};
  uint32_t status = 0;
};

IdleDevice &idleDevice() {
  static IdleDevice device;
  return device;
}

Tensor makeIdle(const Dims &sizes) {
  return Tensor::empty(idleDevice(), Layout::dense(DType::F32, sizes)).value();
}

TEST(IdleCallsTest, LargeTemporariesAreAllocatedOneByOne) {
  Function chain =
      makeChain(4)
          .compile({.device = &idleDevice(), .reuseInPlace = false})
          .value();
  auto countAllocations = [&](int64_t bytes) {
    CountingAllocator allocator(idleDevice());
    EXPECT_OK(chain.call({makeIdle({bytes / 4}), 1.0}, {&allocator}));
    return allocator.counts().allocations;
  };
  EXPECT_EQ(countAllocations(31 << 20), 2);
  EXPECT_EQ(countAllocations(32 << 20), 4);
}

TEST(IdleCallsTest, HoldingLaunchesBackKeepsLittleMemory) {
  constexpr size_t bytes = 256 << 20;
  Function chain =
      makeChain(12)
          .compile({.device = &idleDevice(), .reuseInPlace = false})
          .value();
  CountingAllocator allocator(idleDevice());
  for (int i = 0; i < 3; ++i)
    ASSERT_OK(chain.call({makeIdle({bytes / 4}), 1.0},
                         {.allocator = &allocator, .replay = true}));
  EXPECT_EQ(allocator.counts().peakBytes, 2 * bytes);
}

TEST(IdleCallsTest, ARepeatedCallStaysOffTheHeap) {
  Graph graph;
  Extent d = graph.symbol("d");
  Expr x = graph.input({graph.symbol("n"), d}, DType::F32);
  Values arguments{makeIdle({4, 8})};
  for (int layer = 0; layer < 100; ++layer) {
    x = tanh(matmul(x, graph.input({d, d}, DType::F32)));
    arguments.emplace_back(makeIdle({8, 8}));
  }
  graph.output(x);
  Function model = graph.compile({.device = &idleDevice()}).value();

  Values list;
  auto countAllocations = [&] {
    size_t before = heapAllocations;
    list.assign(arguments.begin(), arguments.end());
    list = model.call(std::move(list), {.replay = true}).value();
    return heapAllocations - before;
  };
  EXPECT_GT(countAllocations(), 0);
  for (int i = 0; i < 4; ++i)
    countAllocations();
  EXPECT_EQ(countAllocations(), 0);
}

TEST(CachingAllocatorTest, KeepsABoundedNumberOfBlocksOfOneStream) {
  CountingAllocator base(idleDevice());
  auto cycle = [&](Allocator &cache, size_t bytes, Stream stream = {}) {
    size_t before = base.counts().allocations;
    EXPECT_OK(Allocation::make(cache, bytes, stream));
    return base.counts().allocations == before;
  };
  {
    CachingAllocator cache(base, {});
    EXPECT_FALSE(cycle(cache, 16));
    EXPECT_TRUE(cycle(cache, 16));
    EXPECT_FALSE(cycle(cache, 16, Stream{&base}));
    for (size_t bytes = 1; bytes <= CachingAllocator::maxBlocks; ++bytes)
      EXPECT_FALSE(cycle(cache, bytes << 20));
    EXPECT_LE(base.counts().liveBytes, CachingAllocator::maxBytes);
    EXPECT_FALSE(cycle(cache, 16));
  }
  EXPECT_EQ(base.counts().liveBytes, 0);
}

} // namespace
} // namespace fuser::test
