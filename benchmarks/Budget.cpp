//===- Budget.cpp - What saving memory costs ------------------------------===//
//
//   bench-budget [BUDGET]...
//
// Times a training step of an 8-layer MLP under each budget, by default from
// its peak down to its floor, and checks that the gradients keep their bits.
// The hidden share of copy time compares the step with one that skips its
// copies. Then it times a budget that is not hit, and planning, which needs no
// GPU.
//
//===----------------------------------------------------------------------===//

#include "../test/unit/Support/ForwardingLink.h"
#include "Mlp.h"

#include <algorithm>
#include <chrono>
#include <iostream>
#include <print>

using namespace fuser;
using namespace fuser::bench;

namespace {

constexpr double gibibyte = 1 << 30;
constexpr int rounds = 7;

double median(std::vector<double> samples) {
  std::ranges::sort(samples);
  return samples[samples.size() / 2];
}

double timeOnHost(const std::function<void()> &work) {
  auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start)
      .count();
}

/// With it, a plan takes the time that it would if copies were free.
class IdleLink final : public test::ForwardingLink {
public:
  using ForwardingLink::ForwardingLink;
  Result<void *> pin(size_t) override { return this; }
  void unpin(void *, size_t) override {}
  Status copy(Direction, void *, const void *, size_t) override { return {}; }
};

double timeCopy(Device &device, Direction direction, size_t bytes) {
  Tensor buffer =
      Tensor::empty(device,
                    Layout::dense(DType::U8, {static_cast<int64_t>(bytes)}))
          .value();
  auto host = device.hostPool().lease(bytes).value();
  auto copy = [&] {
    auto end = host->copy(direction, 0, {buffer.data(), bytes}, {}).value();
    return device.link().wait({}, *end);
  };
  copy().value();
  return device.time(copy, {}).value();
}

class Trainer {
public:
  explicit Trainer(const Mlp &mlp) : function(mlp.graph.compile().value()) {
    for (const Model::Input &input : mlp.inputs)
      arguments.emplace_back(draw(input, std::ssize(arguments)));
  }

  Values step(const CallOptions &options) const {
    Values forward = function.call(arguments, options).value();
    return forward.back().get<Ticket>().resume({}).value();
  }

  double time(const CallOptions &options, int steps) const {
    // The device has something to do while the first timed step is queued.
    step(options);
    auto batch = [&] {
      for (int i = 0; i < steps; ++i)
        step(options);
      return Status();
    };
    return function.device().time(batch, {}).value() / steps;
  }

  std::vector<std::vector<std::byte>>
  getGradients(const CallOptions &options) const {
    std::vector<std::vector<std::byte>> gradients;
    for (const Value &result : step(options))
      gradients.push_back(result.tensor().toBytes().value());
    return gradients;
  }

  Function function;
  Values arguments;
};

void sweepBudgets(const Trainer &trainer, std::vector<size_t> budgets) {
  Device &device = trainer.function.device();
  double outRate = gibibyte / timeCopy(device, Direction::ToHost, 1 << 30);
  double inRate = gibibyte / timeCopy(device, Direction::ToDevice, 1 << 30);
  MemoryNeeds needs = trainer.function.memoryNeeds(trainer.arguments).value();
  std::println("{} copies {:.1f} GB/s to the host and {:.1f} GB/s back\n"
               "The peak is {:.3f} GiB and the floor {:.3f} GiB.\n",
               device.info().model, outRate / 1e9, inRate / 1e9,
               static_cast<double>(needs.peak) / gibibyte,
               static_cast<double>(needs.floor) / gibibyte);
  if (budgets.empty()) {
    budgets.push_back(needs.peak);
    constexpr size_t stride = 512 << 20;
    for (size_t bytes = (needs.peak - 1) / stride * stride; bytes > needs.floor;
         bytes -= stride)
      budgets.push_back(bytes);
    budgets.push_back(needs.floor);
  }

  IdleLink idleLink(device.link());
  HostPool idlePool(idleLink, device.hostPool().capacity());
  auto expected = trainer.getGradients({});
  std::puts("budget GiB  used GiB      ms  no budget   added  recomputed  out "
            "GiB  hidden");
  for (size_t bytes : budgets) {
    CountingAllocator allocator(device.allocator(),
                                device.allocator().granularity());
    resetStats();
    if (trainer.getGradients(
            {.allocator = &allocator, .budget = Budget{bytes}}) != expected)
      throw std::logic_error("a budget changed the gradients");
    Stats counts = stats();

    // The three take turns, since the GPU's clock drifts as it warms.
    std::vector<double> plain, budgeted, copyFree;
    for (int round = 0; round < rounds; ++round) {
      plain.push_back(trainer.time({}, 2));
      budgeted.push_back(trainer.time({.budget = Budget{bytes}}, 2));
      copyFree.push_back(trainer.time(
          {.budget = Budget{.bytes = bytes, .hostPool = &idlePool}}, 2));
    }
    std::print("{:10.3f} {:9.3f} {:7.2f} {:10.2f} {:6.1f}% {:11} {:8.3f}",
               static_cast<double>(bytes) / gibibyte,
               static_cast<double>(allocator.counts().peakBytes) / gibibyte,
               median(budgeted) * 1e3, median(plain) * 1e3,
               (median(budgeted) / median(plain) - 1) * 100, counts.recomputed,
               static_cast<double>(counts.offloadedBytes) / gibibyte);
    double copying = static_cast<double>(counts.offloadedBytes) / outRate +
                     static_cast<double>(counts.reloadedBytes) / inRate;
    if (copying > 0)
      std::print(" {:6.0f}%",
                 (1 - (median(budgeted) - median(copyFree)) / copying) * 100);
    std::puts("");
  }
}

/// A step so small that the host is the limit shows all that a budget adds.
void timeUnusedBudget() {
  Trainer trainer(Mlp(8, 16, 64, 128));
  std::vector<double> plain, budgeted;
  for (int round = 0; round < 25 * rounds; ++round) {
    plain.push_back(trainer.time({}, 4));
    budgeted.push_back(trainer.time({.budget = Budget{1 << 30}}, 4));
  }
  std::println(
      "\nA tiny step takes {:.1f} us, and {:.1f} us with a budget that is "
      "not hit.\n",
      median(plain) * 1e6, median(budgeted) * 1e6);
}

void timePlanning(size_t depth) {
  Mlp mlp(depth, 1, 1, 1);
  Function function = mlp.graph.compile().value();
  int64_t tokens = 16384;
  auto plan = [&](const CallOptions &options) {
    return function
        .memoryNeedsAt(
            {{"tokens", tokens += 8}, {"width", 512}, {"hidden", 1408}},
            options)
        .value();
  };
  MemoryNeeds needs = plan({});
  resetStats();
  callThrough(
      function,
      randomArguments(function, {{{"tokens", 8}, {"width", 8}, {"hidden", 8}}})
          .value())
      .value();
  std::println("Planning {} steps for a new shape:",
               stats().launches + stats().matmuls);

  for (double share : {2.0, 0.75, 0.5, 0.25, 0.1}) {
    CallOptions options{.budget = Budget{static_cast<size_t>(
                            share * static_cast<double>(needs.peak))}};
    std::vector<double> samples(3 * size_t{rounds});
    for (double &sample : samples)
      sample = timeOnHost([&] { plan(options); });
    std::println("{:7.2f} ms for a budget of {:.2f} peaks",
                 median(samples) * 1e3, share);
  }
}

} // namespace

int main(int argc, char **argv) try {
  std::vector<size_t> budgets;
  for (const char *text : std::span(argv + 1, argv + argc))
    budgets.push_back(parseBytes(text).value());
  if (defaultDevice().value()->info().format == CodeFormat::PTX) {
    sweepBudgets(Trainer(Mlp(8, 16384, 2048, 5632)), budgets);
    timeUnusedBudget();
  }
  timePlanning(143);
  return 0;
} catch (const std::exception &error) {
  std::cerr << error.what() << "\n";
  return 1;
}
