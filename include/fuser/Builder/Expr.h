//===- Expr.h - The values of a graph, and their operators ------*- C++ -*-===//

#ifndef FUSER_BUILDER_EXPR_H
#define FUSER_BUILDER_EXPR_H

#include "fuser/Builder/Extent.h"
#include "fuser/Runtime/DType.h"

#include <memory>

namespace fuser {

class Graph;
class Recorder;

/// A tensor or a scalar of a graph, or a number or a size that joins the graph
/// of the operands beside it.
///
/// Once a graph has an error its ops give empty values, which have rank 0.
class Expr {
public:
  Expr() = default;
  Expr(std::same_as<bool> auto flag) : state(flag) {}
  template <std::integral T>
    requires(!std::same_as<T, bool>)
  Expr(T integer) : state(static_cast<int64_t>(integer)) {}
  Expr(std::floating_point auto real) : state(static_cast<double>(real)) {}
  Expr(Extent size) : state(size) {}

  /// Whether this is `Expr()`, which stands for an operand that is left out.
  bool isNone() const { return state.index() == 0; }
  bool isTensor() const;
  /// `Bool`, `I64` or `F64` for a scalar.
  DType dtype() const;
  Shape shape() const;
  int64_t rank() const { return std::ssize(shape()); }
  /// A negative dimension counts from the end, here and in all ops.
  Extent size(int64_t dim) const;
  Graph graph() const;

  friend Expr operator-(const Expr &x);
  friend Expr operator~(const Expr &x);
  friend Expr operator+(const Expr &lhs, const Expr &rhs);
  friend Expr operator-(const Expr &lhs, const Expr &rhs);
  friend Expr operator*(const Expr &lhs, const Expr &rhs);
  /// Integers divide as floats.
  friend Expr operator/(const Expr &lhs, const Expr &rhs);
  /// Has the sign of `rhs`.
  friend Expr operator%(const Expr &lhs, const Expr &rhs);
  friend Expr operator&(const Expr &lhs, const Expr &rhs);
  friend Expr operator|(const Expr &lhs, const Expr &rhs);
  friend Expr operator^(const Expr &lhs, const Expr &rhs);
  friend Expr operator==(const Expr &lhs, const Expr &rhs);
  friend Expr operator!=(const Expr &lhs, const Expr &rhs);
  friend Expr operator<(const Expr &lhs, const Expr &rhs);
  friend Expr operator<=(const Expr &lhs, const Expr &rhs);
  friend Expr operator>(const Expr &lhs, const Expr &rhs);
  friend Expr operator>=(const Expr &lhs, const Expr &rhs);

private:
  friend class Recorder;
  struct Node {
    std::shared_ptr<Recorder> recorder;
    /// An MLIR value, or null after an error.
    void *value = nullptr;
    /// Arithmetic on scalars gives a scalar, which a tensor of rank 0 holds.
    bool isScalar = false;
  };

  std::variant<std::monostate, Node, bool, int64_t, double, Extent> state;
};

} // namespace fuser

#endif // FUSER_BUILDER_EXPR_H
