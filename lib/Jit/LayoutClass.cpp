//===- LayoutClass.cpp - What a host program assumes of a call ------------===//
//
// 1. Sort each tensor's axes by stride. An axis of size 1 or stride 0 fits
//    anywhere, so it goes before the first later axis, whatever its stride.
// 2. From the inside out, note whether each stride is packed, zero or neither.
// 3. Group tensors whose address ranges touch, and keep the groups in which one
//    is written.
// 4. Accept a donation if nothing else can reach the tensor's elements.
//
// This runs on every call.
//
//===----------------------------------------------------------------------===//

#include "LayoutClass.h"

#include <algorithm>

namespace fuser {
namespace {

using Stride = ArgumentClass::Stride;

/// The tensor, if the value is one that has elements and can be examined.
const Tensor *getNonEmptyTensor(const Value &value) {
  const auto *tensor = value.getIf<Tensor>();
  bool fits = tensor && tensor->sizes().size() <= ArgumentClass::maxRank &&
              tensor->layout().verify() && tensor->layout().elements() != 0;
  return fits ? tensor : nullptr;
}

void findOrder(const Layout &layout, std::span<uint8_t> order) {
  auto fitsAnywhere = [&](size_t axis) {
    return layout.sizes[axis] == 1 || layout.strides[axis] == 0;
  };
  size_t placed = 0;
  auto insert = [&](size_t axis, auto goesBefore) {
    order[placed] = axis;
    auto end = order.begin() + static_cast<ptrdiff_t>(placed++);
    std::rotate(std::find_if(order.begin(), end, goesBefore), end, end + 1);
  };
  for (size_t axis = 0; axis < order.size(); ++axis)
    if (!fitsAnywhere(axis))
      insert(axis, [&](size_t other) {
        return std::abs(layout.strides[axis]) > std::abs(layout.strides[other]);
      });
  for (size_t axis = 0; axis < order.size(); ++axis)
    if (fitsAnywhere(axis))
      insert(axis, [&](size_t other) { return axis < other; });
}

void classifyStrides(const Layout &layout, ArgumentClass &result) {
  result.isRowMajor = isDense(layout);
  if (result.isRowMajor)
    return;
  std::span order(result.order.data(), layout.sizes.size());
  findOrder(layout, order);
  __int128 packed = 1;
  for (size_t i = order.size(); i-- > 0;) {
    int64_t size = layout.sizes[order[i]], stride = layout.strides[order[i]];
    if (size == 1)
      continue;
    if (stride == 0) {
      result.strides[order[i]] = Stride::Zero;
      continue;
    }
    result.strides[order[i]] = stride == packed ? Stride::Packed : Stride::Free;
    packed = __int128{stride} * size;
  }
}

struct Extent {
  uintptr_t begin, end;
  uint32_t position;
};

/// Calls `visit` with each group of two or more extents that chain together.
template <typename Visit>
void forEachOverlap(std::span<Extent> extents, Visit visit) {
  std::ranges::sort(extents, {}, &Extent::begin);
  while (!extents.empty()) {
    size_t count = 1;
    for (uintptr_t end = extents[0].end;
         count < extents.size() && extents[count].begin < end; ++count)
      end = std::max(end, extents[count].end);
    if (count > 1)
      visit(extents.first(count));
    extents = extents.subspan(count);
  }
}

} // namespace

LayoutClass::LayoutClass(std::span<const Value> values,
                         llvm::function_ref<bool(size_t)> isWritten,
                         llvm::function_ref<bool(size_t)> isOffered)
    : arguments(values.size(), &memory) {
  bool mayWrite = false;
  for (size_t i = 0; i < values.size(); ++i) {
    const auto *given = values[i].getIf<Tensor>();
    if (!given)
      continue;
    mayWrite |= isWritten(i);
    // Most arguments need no closer look.
    bool isOffer = isOffered(i);
    if ((!isOffer && isDense(given->layout())) || !getNonEmptyTensor(values[i]))
      continue;
    classifyStrides(given->layout(), arguments[i]);
    arguments[i].isDonated = isOffer && given->storage().use_count() == 1 &&
                             !mayOverlapItself(given->layout());
    mayWrite |= arguments[i].isDonated;
  }
  if (!mayWrite)
    return;

  std::pmr::vector<Extent> extents(&memory);
  extents.reserve(values.size());
  for (uint32_t i = 0; i < values.size(); ++i) {
    if (const Tensor *tensor = getNonEmptyTensor(values[i])) {
      auto [begin, end] = tensor->layout().footprint();
      auto first = reinterpret_cast<uintptr_t>(tensor->data());
      extents.push_back({first + begin, first + end, i});
    }
  }
  forEachOverlap(extents, [&](std::span<Extent> group) {
    bool matters = std::ranges::any_of(group, isWritten, &Extent::position);
    uint32_t name = std::ranges::min(group, {}, &Extent::position).position;
    for (const Extent &extent : group) {
      arguments[extent.position].isDonated = false;
      if (matters)
        arguments[extent.position].overlapGroup = name;
    }
  });
}

void LayoutClass::addTo(CacheKey &key) const {
  for (const ArgumentClass &argument : arguments) {
    key.add(uint64_t{argument.overlapGroup.value_or(-1)} << 2 |
            uint64_t{argument.isDonated} << 1 | uint64_t{argument.isRowMajor});
    if (argument.isRowMajor)
      continue;
    using Words = std::array<int64_t, ArgumentClass::maxRank / sizeof(int64_t)>;
    key.addList(std::bit_cast<Words>(argument.order));
    key.addList(std::bit_cast<Words>(argument.strides));
  }
}

} // namespace fuser
