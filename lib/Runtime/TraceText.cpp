//===- TraceText.cpp - A trace, for reading -------------------------------===//

#include "fuser/Runtime/Budget.h"
#include "fuser/Runtime/Signature.h"
#include "fuser/Runtime/Trace.h"

#include <algorithm>
#include <format>
#include <map>
#include <ostream>
#include <ranges>

namespace fuser {
namespace {

void printOperands(std::ostream &text, std::string_view verb,
                   const std::vector<TracedStep::Operand> &operands) {
  if (operands.empty())
    return;
  text << "     " << verb;
  const char *separator = " ";
  for (const auto &[layout, source] : operands) {
    text << std::exchange(separator, ", ");
    if (!layout)
      text << "a scalar";
    else
      text << layout->dtype << toString(layout->sizes);
    if (layout && !isDense(*layout))
      text << " with strides " << toString(layout->strides);
    if (source)
      text << " from " << *source + 1;
  }
  text << '\n';
}

} // namespace

size_t Trace::peakBytes() const {
  return steps.empty()
             ? 0
             : std::ranges::max(steps, {}, &TracedStep::liveBytes).liveBytes;
}

std::string Trace::explain() const {
  using Kind = TracedStep::Kind;
  constexpr size_t barLength = 40;
  std::ostringstream text;
  size_t call = SIZE_MAX, peak = peakBytes();
  for (auto [position, step] : std::views::enumerate(steps)) {
    if (std::exchange(call, step.call) != step.call)
      std::println(text, "In call {}, of @{}:", call + 1, calls[call]);
    std::println(text, "{:3}. {}{}", position + 1, step.title,
                 step.isRecomputed ? ", for the budget" : "");
    printOperands(text, "reads", step.reads);
    printOperands(text, "writes", step.writes);
    for (const std::string &note : step.notes)
      std::println(text, "     {}", note);
    std::string bar(barLength * step.liveBytes / std::max(peak, 1UZ), '#');
    std::println(text, "     [{:{}}] {} in use", bar, barLength,
                 describeBytes(step.liveBytes));
  }
  auto countOf = [&](Kind kind) {
    return std::ranges::count(steps, kind, &TracedStep::kind);
  };
  std::println(
      text,
      "kernels: {}, matrix products: {}, calls and fallbacks: {}, peak: {}",
      countOf(Kind::Kernel), countOf(Kind::Matmul), countOf(Kind::Call),
      describeBytes(peak));
  return std::move(text).str();
}

Result<std::string> Trace::profile() const {
  if (!device)
    return Error{ErrorKind::InvalidArgument, "expected a trace of a call"};
  // Both ends together are several times the largest cache.
  Result<double> rate = measureCopyRate(*device, 128 << 20);
  FUSER_CHECK(rate);
  struct Row {
    std::string_view title;
    size_t runs = 0, bytes = 0;
    double seconds = 0;
  };
  std::vector<Row> rows;
  std::map<std::pair<std::string_view, size_t>, size_t> positions;
  double total = 0;
  for (const TracedStep &step : steps) {
    // Copies run on streams of their own, and the rest takes no time here.
    if (step.kind > TracedStep::Kind::Call)
      continue;
    auto [position, isNew] =
        positions.try_emplace({step.title, step.bytes}, rows.size());
    Row &row = isNew ? rows.emplace_back(Row{step.title, 0, step.bytes})
                     : rows[position->second];
    ++row.runs;
    row.seconds += step.seconds;
    total += step.seconds;
  }
  std::ranges::sort(rows, std::greater(), &Row::seconds);

  std::string text =
      "  total us   runs    us a run  bytes a run  of copy rate\n";
  for (auto [title, runs, bytes, seconds] : rows) {
    double each = seconds / static_cast<double>(runs);
    text += std::format("{:10.1f}{:7}{:12.1f}{:>13}{:13.1f}%  {}\n",
                        seconds * 1e6, runs, each * 1e6, describeBytes(bytes),
                        100 * static_cast<double>(bytes) / each / *rate, title);
  }
  return text +
         std::format("{:10.1f} us in all on {}, which copies {:.1f} GB/s\n",
                     total * 1e6, device->info().name, *rate / 1e9);
}

Result<double> measureCopyRate(Device &device, size_t bytes) {
  Result<Allocation> block =
      Allocation::make(device.allocator(), 2 * bytes, {});
  FUSER_CHECK(block);
  constexpr int copies = 4;
  auto copy = [&]() -> Status {
    for (int i = 0; i < copies; ++i)
      FUSER_CHECK(
          device.copyOnDevice(block->data, block->data + bytes, bytes, {}));
    return {};
  };
  // With those in the queue, the timed ones do not wait for the host.
  FUSER_CHECK(copy());
  Result<double> seconds = device.time(copy, {});
  FUSER_CHECK(seconds);
  return 2.0 * bytes * copies / *seconds;
}

} // namespace fuser
