//===- SizeTable.h - Size expressions as plain data -------------*- C++ -*-===//

#ifndef FUSER_RUNTIME_SIZETABLE_H
#define FUSER_RUNTIME_SIZETABLE_H

#include "fuser/Runtime/Tensor.h"

#include <limits>

namespace fuser {

/// A position in a `SizeTable`.
using SizeId = uint32_t;

/// Expressions over numbered symbols. A node follows its operands.
struct SizeTable {
  /// `FloorDiv` and `Mod` round down, and give 0 for a divisor of 0.
  enum class Op : uint8_t {
    Constant,
    Symbol,
    Add,
    Mul,
    FloorDiv,
    Mod,
    Min,
    Max
  };

  struct Node {
    Op op;
    /// The value of a constant, the number of a symbol, or two `SizeId`s.
    int64_t lhs, rhs = 0;
  };
  std::vector<Node> nodes;

  SizeId add(Op op, int64_t lhs, int64_t rhs = 0);

  /// Appends to `values` those of the nodes that it lacks, and stops at the
  /// first symbol that `symbols` lacks. Fails if one overflows 64 bits.
  Status evaluate(std::span<const int64_t> symbols, Dims &values) const;

  /// The symbols that a node depends on, ascending.
  Dims symbolsOf(SizeId size) const;
};

/// The condition `min <= size <= max`.
struct SizeRange {
  SizeId size;
  int64_t min = std::numeric_limits<int64_t>::min();
  int64_t max = std::numeric_limits<int64_t>::max();

  bool holds(const Dims &values) const {
    return min <= values[size] && values[size] <= max;
  }
};

} // namespace fuser

#endif // FUSER_RUNTIME_SIZETABLE_H
