//===- FaultsTest.cpp - Each use of the device fails in turn --------------===//

#include "Support/Faults.h"
#include "Support/ForwardingDevice.h"
#include "Support/Results.h"
#include "fuser/Fuser.h"

#include <fstream>
#include <unistd.h>

namespace fuser::test {
namespace {

struct FaultyKernel final : Kernel {
  Status launch(const Launch &launch) const override {
    FUSER_CHECK(faults->use());
    return base->launch(launch);
  }

  Faults *faults;
  std::unique_ptr<Kernel> base;
};

struct FaultyProduct final : MatmulPlan {
  size_t workspaceBytes() const override { return 64; }
  Status run(const MatmulOperands &operands, Stream stream) const override {
    FUSER_CHECK(faults->use());
    return base->run(operands, stream);
  }

  Faults *faults;
  std::unique_ptr<MatmulPlan> base;
};

class FaultyDevice final : public ForwardingDevice {
public:
  FaultyDevice() : ForwardingDevice(emulatorDevice()) {}

  Allocator &allocator() override { return faults; }
  Link &link() override { return faults; }
  Result<KernelImage> assemble(KernelImage image) override {
    if (isBroken)
      return Error{ErrorKind::Internal, "a broken assembler"};
    FUSER_CHECK(faults.use());
    return image;
  }
  Result<std::unique_ptr<Kernel>> load(const KernelImage &image) override {
    return wrap<FaultyKernel>(ForwardingDevice::load(image));
  }
  Result<std::unique_ptr<MatmulPlan>>
  planMatmul(const MatmulProblem &problem) override {
    return wrap<FaultyProduct>(ForwardingDevice::planMatmul(problem));
  }
  Status copyToHost(void *target, const void *source, size_t bytes,
                    Stream stream) override {
    FUSER_CHECK(faults.use());
    return ForwardingDevice::copyToHost(target, source, bytes, stream);
  }

  Faults faults{emulatorDevice(), /*allowed=*/-1};
  bool isBroken = false;

private:
  template <typename Wrapper, typename T>
  Result<std::unique_ptr<T>> wrap(Result<std::unique_ptr<T>> made) {
    FUSER_CHECK(faults.use());
    FUSER_CHECK(made);
    auto wrapper = std::make_unique<Wrapper>();
    wrapper->faults = &faults;
    wrapper->base = std::move(*made);
    return std::unique_ptr<T>(std::move(wrapper));
  }
};

class FaultsTest : public testing::Test {
protected:
  /// It has every kind of step, and ends a phase.
  Function build() {
    Graph graph;
    Extent n = graph.symbol("n");
    Expr x = graph.input({n, n}, DType::F32);
    std::vector<Expr> saved{x};
    for (int i = 0; i < 4; ++i)
      saved.push_back(sin(matmul(saved.back(), x)));
    Expr y = graph.suspend({}, {{DType::F32, x.shape()}}).front();
    for (; !saved.empty(); saved.pop_back())
      y = matmul(y * saved.back(), x);
    y = graph.call("same", {y}, {{DType::F32, Shape{graph.symbol("k"), n}}})[0];
    graph.output(y * item(sum(y, {0, 1})));
    auto same = [this](std::span<const Value> values,
                       const CallContext &) -> Result<Values> {
      FUSER_CHECK(faults.use());
      return Values{values[0]};
    };
    return graph.compile({.device = &device, .externals = {{"same", same}}})
        .value();
  }

  /// With `isWarm`, each faulty call follows one that went well.
  void failEachUse(const CallOptions &options, bool isWarm) {
    Function function = build();
    Tensor x =
        randomTensor(device, Layout::dense(DType::F32, {8, 8}), 1).value();
    Value expected = Value::list(interpret(function, {x, x}).value());
    size_t held = faults.memory.counts().liveBytes;
    auto expectUsable = [&] {
      EXPECT_OK(
          compare(Value::list(callThrough(function, {x, x}, options).value()),
                  expected, Tolerance{.relative = 1e-3, .scaled = 1e-3}));
    };
    int allowed = 0;
    for (;; ++allowed) {
      if (isWarm)
        expectUsable();
      faults.allowed = allowed;
      Result<Values> results = callThrough(function, {x, x}, options);
      if (faults.allowed.exchange(-1) >= 0)
        break;
      EXPECT_ERROR(results, OutOfMemory, "injected");
      EXPECT_EQ(faults.memory.counts().liveBytes, held);
      EXPECT_EQ(device.hostPool().usedBytes(), 0);
      EXPECT_OK(emulatorDevice().link().drain());
    }
    EXPECT_GT(allowed, 20);
    expectUsable();
  }

  static inline std::deque<FaultyDevice> &devices =
      *new std::deque<FaultyDevice>;
  FaultyDevice &device = devices.emplace_back();
  Faults &faults = device.faults;
};

TEST_F(FaultsTest, WhileCompiling) { failEachUse({}, /*isWarm=*/false); }
TEST_F(FaultsTest, InARepeatedCall) { failEachUse({}, /*isWarm=*/true); }
TEST_F(FaultsTest, InAReplay) {
  failEachUse({.replay = true}, /*isWarm=*/true);
}

TEST_F(FaultsTest, UnderABudget) {
  resetStats();
  failEachUse(
      {.budget = Budget{.bytes = 1100, .costs = {.linkBytesPerSecond = 1e15}}},
      /*isWarm=*/true);
  EXPECT_GT(stats().offloadedBytes, 0);
}

TEST_F(FaultsTest, AnInterruptEndsTheCompilationAndKeepsTheFunction) {
  Graph graph;
  graph.output(exp(graph.input({7}, DType::F32)));
  Status answer = Error{ErrorKind::InvalidArgument, "stop"};
  Function function = graph
                          .compile({.device = &device,
                                    .checkInterrupt = [&] { return answer; }})
                          .value();
  Values arguments = randomArguments(function, {}).value();
  EXPECT_ERROR(function.call(arguments), InvalidArgument, "stop");
  answer = {};
  EXPECT_OK(check(function, arguments));
}

TEST_F(FaultsTest, AnInternalErrorLeavesAReproducer) {
  std::string folder =
      testing::TempDir() + "fuser-faults-" + std::to_string(getpid());
  setenv("XDG_CACHE_HOME", folder.c_str(), 1);
  device.isBroken = true;
  Function function = build();
  Result<MemoryNeeds> needs = function.memoryNeedsAt({{"n", 8}});
  unsetenv("XDG_CACHE_HOME");
  EXPECT_ERROR(needs, Internal, "fuser-opt --run-reproducer " + folder);

  const std::string &message = needs.error().message;
  std::string command =
      std::filesystem::canonical("/proc/self/exe").parent_path().string() +
      "/" + message.substr(message.find("fuser-opt"));
  std::string output = folder + "/output";
  // NOLINTNEXTLINE(bugprone-command-processor)
  EXPECT_EQ(std::system((command + " -o " + output).c_str()), 0);
  std::ostringstream text;
  text << std::ifstream(output).rdbuf();
  EXPECT_THAT(text.str(), testing::HasSubstr(".target sm_90"));
  std::filesystem::remove_all(folder);
}

} // namespace
} // namespace fuser::test
