//===- RangeMax.cpp - Numbers that change by ranges -----------------------===//

#include "RangeMax.h"

#include <algorithm>
#include <bit>

namespace fuser::memory {

RangeMax::RangeMax(std::span<const int64_t> values)
    : leaves(std::bit_ceil(values.size())), nodes(2 * leaves) {
  for (size_t i = 0; i < values.size(); ++i)
    nodes[leaves + i].max = values[i];
  for (size_t node = leaves; --node > 0;)
    refresh(node);
}

void RangeMax::refresh(size_t node) {
  nodes[node].max = nodes[node].added +
                    std::max(nodes[2 * node].max, nodes[2 * node + 1].max);
}

int64_t RangeMax::get(size_t position) const {
  int64_t value = nodes[leaves + position].max;
  for (size_t node = (leaves + position) / 2; node > 0; node /= 2)
    value += nodes[node].added;
  return value;
}

void RangeMax::add(size_t begin, size_t end, int64_t amount) {
  if (begin >= end)
    return;
  auto addTo = [&](size_t node) {
    nodes[node].max += amount;
    nodes[node].added += amount;
  };
  for (size_t low = leaves + begin, high = leaves + end; low < high;
       low = (low + 1) / 2, high /= 2) {
    if (low % 2)
      addTo(low);
    if (high % 2)
      addTo(high - 1);
  }
  for (size_t low = (leaves + begin) / 2, high = (leaves + end - 1) / 2;
       low > 0; low /= 2, high /= 2) {
    refresh(low);
    refresh(high);
  }
}

std::optional<size_t> RangeMax::find(const Search &search, size_t node,
                                     size_t first, size_t width,
                                     int64_t limit) const {
  if (nodes[node].max <= limit || first >= search.end ||
      first + width <= search.begin)
    return std::nullopt;
  if (width == 1)
    return first;
  width /= 2;
  for (size_t side : {search.isLast, !search.isLast})
    if (auto found = find(search, 2 * node + side, first + side * width, width,
                          limit - nodes[node].added))
      return found;
  return std::nullopt;
}

} // namespace fuser::memory
