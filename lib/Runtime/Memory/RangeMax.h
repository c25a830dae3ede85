//===- RangeMax.h - Numbers that change by ranges ---------------*- C++ -*-===//

#ifndef FUSER_LIB_RUNTIME_MEMORY_RANGEMAX_H
#define FUSER_LIB_RUNTIME_MEMORY_RANGEMAX_H

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

namespace fuser::memory {

/// A segment tree. Ranges are half-open, and each operation takes logarithmic
/// time.
class RangeMax {
public:
  explicit RangeMax(std::span<const int64_t> values);

  int64_t max() const { return nodes[1].max; }
  int64_t get(size_t position) const;
  void add(size_t begin, size_t end, int64_t amount);

  std::optional<size_t> findFirstAbove(size_t begin, size_t end,
                                       int64_t limit) const {
    return find({begin, end, /*isLast=*/false}, 1, 0, leaves, limit);
  }
  std::optional<size_t> findLastAbove(size_t begin, size_t end,
                                      int64_t limit) const {
    return find({begin, end, /*isLast=*/true}, 1, 0, leaves, limit);
  }

private:
  struct Node {
    /// Includes `added`, but not what was added to the nodes above.
    int64_t max = INT64_MIN / 2;
    int64_t added = 0;
  };
  struct Search {
    size_t begin, end;
    bool isLast;
  };

  void refresh(size_t node);
  std::optional<size_t> find(const Search &search, size_t node, size_t first,
                             size_t width, int64_t limit) const;

  size_t leaves;
  /// The root is node 1, and node `i` has the children `2i` and `2i + 1`.
  std::vector<Node> nodes;
};

} // namespace fuser::memory

#endif // FUSER_LIB_RUNTIME_MEMORY_RANGEMAX_H
