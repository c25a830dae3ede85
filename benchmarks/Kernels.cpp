//===- Kernels.cpp - Kernels against the copy rate ------------------------===//
//
//   bench-kernels [NAME [ROWSxCOLUMNS | SCHEDULE]...]
//
// Times each workload through the C++ API, from IR in which all sizes are
// symbols. The floor reads each input and writes each result once, at the rate
// of the device's own copy in the same run. A time is the median over batches
// of calls, which rotate through more input than the L2 cache holds.
//
// With a NAME, it times that workload at the given shapes, and also under each
// given `#fusion.schedule<...>`.
//
//===----------------------------------------------------------------------===//

#include "Workloads.h"

#include <algorithm>
#include <iostream>
#include <print>

using namespace fuser;
using namespace fuser::bench;

namespace {

constexpr int64_t rotatedBytes = 256 << 20;
constexpr size_t batches = 9, callsPerBatch = 12;

/// The median seconds that the device spends on one run of `work`.
double timeRuns(Device &device, const std::function<void()> &work) {
  std::vector<double> samples;
  while (samples.size() < batches) {
    // The device has something to do while the first timed run is queued.
    work();
    auto batch = [&] {
      for (size_t call = 0; call < callsPerBatch; ++call)
        work();
      return Status();
    };
    samples.push_back(device.time(batch, {}).value() / callsPerBatch);
  }
  std::ranges::sort(samples);
  return samples[batches / 2];
}

/// In bytes read and written each second.
int64_t countBytes(const Values &values) {
  int64_t bytes = 0;
  for (const Value &value : values)
    bytes += value.tensor().layout().footprint().end;
  return bytes;
}

Function withSchedule(std::string ir, const std::string &schedule) {
  if (!schedule.empty())
    ir.insert(ir.find("{\n"),
              "attributes {fusion.schedule = " + schedule + "}");
  return Function::fromText(ir).value();
}

void measure(const Workload &workload, int64_t rows, int64_t columns,
             const std::vector<std::string> &schedules, double copyRate) {
  Model model;
  workload.build(model, {model.graph.symbol("n"), rows},
                 {model.graph.symbol("d"), columns});
  std::string ir = model.graph.compile().value().ir();

  std::vector<Values> calls;
  int64_t seed = 0;
  do {
    Values &arguments = calls.emplace_back();
    for (const Model::Input &input : model.inputs)
      arguments.emplace_back(draw(input, seed++));
  } while (std::ssize(calls) * countBytes(calls[0]) <= rotatedBytes &&
           calls.size() < callsPerBatch);

  for (const std::string &schedule : schedules) {
    Function function = withSchedule(ir, schedule);
    resetStats();
    Result<Values> results = function.call(calls[0]);
    if (!results) {
      std::println("{}: {}", schedule, results.error().message);
      continue;
    }
    uint64_t launches = stats().launches;
    double floor =
        static_cast<double>(countBytes(calls[0]) + countBytes(*results)) /
        copyRate;
    size_t turn = 0;
    double seconds = timeRuns(function.device(), [&] {
      function.call(calls[turn++ % calls.size()]).value();
    });
    std::println("{:17} {:8}x{:<7} {:8.1f} {:8.1f} {:6.3f} {:7}  {}",
                 workload.name, rows, columns, floor * 1e6, seconds * 1e6,
                 seconds / floor, launches,
                 function.kernels().front().schedule);
  }
}

void run(std::span<const std::string> words) {
  std::vector<Workload> chosen = workloads;
  std::vector<std::string> schedules{""};
  if (!words.empty()) {
    std::erase_if(chosen,
                  [&](const Workload &w) { return w.name != words[0]; });
    if (chosen.empty())
      throw std::invalid_argument("there is no workload '" + words[0] + "'");
    std::vector<std::pair<int64_t, int64_t>> shapes;
    for (const std::string &word : words.subspan(1)) {
      std::istringstream shape(word);
      char times = 0;
      if (int64_t rows = 0, columns = 0; shape >> rows >> times >> columns)
        shapes.emplace_back(rows, columns);
      else
        schedules.push_back(word);
    }
    if (!shapes.empty())
      chosen[0].shapes = shapes;
  }

  Device &device = *defaultDevice().value();
  if (device.info().format != CodeFormat::PTX)
    throw std::invalid_argument("timing kernels needs a GPU");
  double copyRate = measureCopyRate(device, 1 << 30).value();
  std::println("{} copies at {:.0f} GB/s\n{:>34} {:>8} {:>8} {:>6} {:>7}",
               device.info().model, copyRate / 1e9, "", "floor us", "us",
               "ratio", "kernels");
  for (const Workload &workload : chosen)
    for (auto [rows, columns] : workload.shapes)
      measure(workload, rows, columns, schedules, copyRate);
}

} // namespace

int main(int argc, char **argv) try {
  run(std::vector<std::string>(argv + 1, argv + argc));
  return 0;
} catch (const std::exception &error) {
  std::cerr << error.what() << "\n";
  return 1;
}
