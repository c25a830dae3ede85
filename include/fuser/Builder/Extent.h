//===- Extent.h - Symbolic sizes for the graph builder ----------*- C++ -*-===//

#ifndef FUSER_BUILDER_EXTENT_H
#define FUSER_BUILDER_EXTENT_H

#include "fuser/Runtime/Result.h"

#include <concepts>
#include <map>
#include <optional>
#include <vector>

namespace fuser {

/// An integer, or an expression in the symbols that `Graph::symbol` declares.
/// It is kept in a normal form, so `(a + b) * 2 == 2 * b + 2 * a`.
class Extent {
public:
  template <std::integral T>
  Extent(T constant) : size(intern(static_cast<int64_t>(constant))) {}

  std::optional<int64_t> constant() const;
  Result<int64_t> evaluate(const std::map<std::string, int64_t> &symbols) const;
  /// As in `2*s + 1`.
  std::string str() const;

  friend bool operator==(Extent, Extent) = default;
  friend Extent operator+(Extent lhs, Extent rhs);
  friend Extent operator-(Extent lhs, Extent rhs);
  friend Extent operator*(Extent lhs, Extent rhs);
  /// These round down. The divisor must be positive.
  friend Extent operator/(Extent lhs, Extent rhs);
  friend Extent operator%(Extent lhs, Extent rhs);
  friend Extent min(Extent lhs, Extent rhs);
  friend Extent max(Extent lhs, Extent rhs);

private:
  friend class Recorder;
  Extent() = default;
  static const void *intern(int64_t constant);

  const void *size = nullptr;
};

using Shape = std::vector<Extent>;

} // namespace fuser

#endif // FUSER_BUILDER_EXTENT_H
