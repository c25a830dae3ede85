//===- Budget.cpp - A limit on the memory of a call -----------------------===//

#include "fuser/Runtime/Budget.h"

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cmath>
#include <format>

namespace fuser {

Status CostModel::verify() const {
  auto isPositive = [](double rate) { return rate > 0; };
  if (std::ranges::all_of(std::array{linkBytesPerSecond, memoryBytesPerSecond,
                                     narrowFlopsPerSecond, wideFlopsPerSecond},
                          isPositive) &&
      launchSeconds >= 0)
    return {};
  return Error{ErrorKind::InvalidArgument,
               "expected a cost model with positive rates, and a launch time "
               "of 0 or more"};
}

double CostModel::secondsToCopy(double bytes) const {
  return launchSeconds + bytes / linkBytesPerSecond;
}

double CostModel::secondsToRun(double bytes, double flops, DType type) const {
  double rate = sizeOf(type) <= 2 ? narrowFlopsPerSecond : wideFlopsPerSecond;
  return launchSeconds + std::max(bytes / memoryBytesPerSecond, flops / rate);
}

Result<size_t> parseBytes(std::string_view text) {
  constexpr std::pair<std::string_view, double> units[] = {
      {"", 1},         {"B", 1},        {"kB", 1e3},    {"KB", 1e3},
      {"MB", 1e6},     {"GB", 1e9},     {"TB", 1e12},   {"KiB", 0x1p10},
      {"MiB", 0x1p20}, {"GiB", 0x1p30}, {"TiB", 0x1p40}};
  double number = -1;
  const char *end = std::to_address(text.end());
  std::string_view unit(
      std::from_chars(std::to_address(text.begin()), end, number).ptr, end);
  if (unit.starts_with(' '))
    unit.remove_prefix(1);

  for (auto [name, scale] : units) {
    if (name != unit || !(number >= 0))
      continue;
    // 1.001 kB is a little under 1,001 in binary.
    double bytes = std::nextafter(number * scale, INFINITY);
    if (bytes < 0x1p52)
      return static_cast<size_t>(bytes);
    return makeError(ErrorKind::InvalidArgument,
                     "expected a byte count below 4096 TiB, got '", text, "'");
  }
  return makeError(ErrorKind::InvalidArgument,
                   "expected a byte count such as 4096, 2.5GiB or 500MB, got '",
                   text, "'");
}

std::string describeBytes(size_t bytes) {
  if (bytes < 1024)
    return std::to_string(bytes) + " B";
  constexpr std::string_view prefixes = "KMGTPE";
  size_t power = (std::bit_width(bytes) - 1) / 10;
  double number =
      std::ldexp(static_cast<double>(bytes), -10 * static_cast<int>(power));
  int decimals = number < 10 ? 2 : number < 100 ? 1 : 0;
  return std::format("{:.{}f} {}iB", number, decimals, prefixes[power - 1]);
}

} // namespace fuser
