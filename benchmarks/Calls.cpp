//===- Calls.cpp - What the host spends on calls and compiles -------------===//
//
//   bench-calls
//
// Times each workload from Fusion IR to loaded code, with no cache on disk.
// Then times one small RMSNorm a call beside a bare launch. The ways take
// turns, since host times drift, and a time is the median over rounds of queued
// calls.
//
//===----------------------------------------------------------------------===//

#include "Workloads.h"

#include <cuda.h>

#include <algorithm>
#include <chrono>
#include <dlfcn.h>
#include <iostream>
#include <print>

using namespace fuser;
using namespace fuser::bench;

namespace {

using Action = std::function<void()>;

double secondsFor(const Action &action) {
  auto start = std::chrono::steady_clock::now();
  action();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start)
      .count();
}

double median(std::vector<double> samples) {
  std::ranges::sort(samples);
  return samples[samples.size() / 2];
}

template <typename Signature>
Signature *import(const char *name) {
  return reinterpret_cast<Signature *>(
      dlsym(dlopen("libcuda.so.1", RTLD_NOW), name));
}

/// Launches a kernel that does nothing, straight through the driver.
Action makeBareLaunch() {
  CUmodule module = nullptr;
  CUfunction kernel = nullptr;
  if (import<decltype(cuModuleLoadData)>("cuModuleLoadData")(&module, R"(
        .version 8.0
        .target sm_80
        .address_size 64
        .entry idle(.param .u64 x, .param .u64 weight, .param .u64 y) { ret; })") ||
      import<decltype(cuModuleGetFunction)>("cuModuleGetFunction")(
          &kernel, module, "idle"))
    throw std::runtime_error("cannot load an empty kernel");
  return [kernel, launch = import<decltype(cuLaunchKernel)>("cuLaunchKernel")] {
    uint64_t address = 0;
    std::array<void *, 3> parameters{&address, &address, &address};
    if (launch(kernel, 16, 1, 1, 128, 1, 1, 0, nullptr, parameters.data(),
               nullptr))
      throw std::runtime_error("cannot launch an empty kernel");
  };
}

/// A workload with symbolic sizes, and arguments for it.
std::pair<Function, Values> instantiate(const Workload &workload, int64_t rows,
                                        int64_t columns) {
  Model model;
  workload.build(model, {model.graph.symbol("n"), rows},
                 {model.graph.symbol("d"), columns});
  Values arguments;
  for (const Model::Input &input : model.inputs)
    arguments.emplace_back(draw(input, std::ssize(arguments)));
  return {model.graph.compile().value(), arguments};
}

void timeCalls(Device &device) {
  constexpr int rounds = 41, calls = 500;
  constexpr int64_t width = 4096;
  auto [norm, arguments] = instantiate({.build = rmsNormRows}, 16, width);
  CallOptions withOutput{.outputs = norm.call(arguments).value()};
  Tensor x = arguments[0].tensor(), weight = arguments[1].tensor();
  // More shapes than there are plans kept, and so each is new.
  Tensor rows = draw({Layout::dense(DType::BF16, {3072, 64})}, 0);
  Tensor narrow = weight.view({64}, {1}).value();
  std::vector<Tensor> shapes;
  for (int64_t count = 1024; count < 3072; ++count)
    norm(shapes.emplace_back(rows.view({count, 64}, {64, 1}).value()), narrow)
        .value();

  size_t turn = 0;
  std::vector<std::pair<const char *, Action>> ways{
      {"cuLaunchKernel", makeBareLaunch()},
      {"a call", [&] { norm(x, weight).value(); }},
      {"with an output", [&] { norm.call(arguments, withOutput).value(); }},
      {"with a new shape",
       [&] { norm(shapes[turn++ % shapes.size()], narrow).value(); }}};
  std::vector<std::vector<double>> samples(ways.size());
  for (int round = 0; round < rounds; ++round)
    for (size_t i = 0; i < ways.size(); ++i)
      samples[i].push_back(secondsFor([&] {
                             for (int call = 0; call < calls; ++call)
                               ways[i].second();
                             device.synchronize().value();
                           }) /
                           calls);
  for (size_t i = 0; i < ways.size(); ++i)
    std::println("{:34} {:8.2f} us {:6.2f}x", ways[i].first,
                 median(samples[i]) * 1e6,
                 median(samples[i]) / median(samples[0]));
}

void timeCompiles() {
  std::vector<double> samples;
  for (const Workload &workload : workloads) {
    for (auto [rows, columns] : workload.shapes) {
      auto [function, arguments] = instantiate(workload, rows, columns);
      resetStats();
      double seconds =
          secondsFor([&] { function.memoryNeeds(arguments).value(); });
      if (stats().kernelsCompiled == 0)
        continue;
      samples.push_back(seconds);
      std::println("{:17} {:8}x{:<7} {:8.1f} ms", workload.name, rows, columns,
                   seconds * 1e3);
    }
  }
  std::println("{:34} {:8.1f} ms", "median compile", median(samples) * 1e3);
}

} // namespace

int main() try {
  setenv("FUSER_CACHE_SIZE", "0", 1);
  setenv("CUDA_CACHE_DISABLE", "1", 1);
  Device &device = *cudaDevice().value();
  timeCompiles();
  timeCalls(device);
  return 0;
} catch (const std::exception &error) {
  std::cerr << error.what() << "\n";
  return 1;
}
