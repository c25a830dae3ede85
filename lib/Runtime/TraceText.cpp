//===- TraceText.cpp - A trace, for reading -------------------------------===//

#include "fuser/Runtime/Budget.h"
#include "fuser/Runtime/Signature.h"
#include "fuser/Runtime/Trace.h"

#include <algorithm>
#include <iomanip>
#include <map>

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
    if (layout &&
        !placesAlike(*layout, Layout::dense(layout->dtype, layout->sizes)))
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
  size_t call = SIZE_MAX, number = 0, peak = peakBytes();
  for (const TracedStep &step : steps) {
    if (std::exchange(call, step.call) != step.call)
      text << "In call " << call + 1 << ", of @" << calls[call] << ":\n";
    text << std::setw(3) << ++number << ". " << step.title
         << (step.isRecomputed ? ", for the budget\n" : "\n");
    printOperands(text, "reads", step.reads);
    printOperands(text, "writes", step.writes);
    for (const std::string &note : step.notes)
      text << "     " << note << '\n';
    size_t filled = barLength * step.liveBytes / std::max<size_t>(peak, 1);
    text << "     [" << std::string(filled, '#')
         << std::string(barLength - filled, ' ') << "] "
         << describeBytes(step.liveBytes) << " in use\n";
  }
  auto countOf = [&](Kind kind) {
    return std::ranges::count(steps, kind, &TracedStep::kind);
  };
  text << "kernels: " << countOf(Kind::Kernel)
       << ", matrix products: " << countOf(Kind::Matmul)
       << ", calls and fallbacks: " << countOf(Kind::Call)
       << ", peak: " << describeBytes(peak) << '\n';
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

  std::ostringstream text;
  text << std::fixed << std::setprecision(1)
       << "  total us   runs    us a run  bytes a run  of copy rate\n";
  for (auto [title, runs, bytes, seconds] : rows) {
    double each = seconds / static_cast<double>(runs);
    text << std::setw(10) << seconds * 1e6 << std::setw(7) << runs
         << std::setw(12) << each * 1e6 << std::setw(13) << describeBytes(bytes)
         << std::setw(13) << 100 * static_cast<double>(bytes) / each / *rate
         << "%  " << title << '\n';
  }
  text << std::setw(10) << total * 1e6 << " us in all on "
       << device->info().name << ", which copies " << *rate / 1e9 << " GB/s\n";
  return std::move(text).str();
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
