//===- Matmul.h - Matrix products that a device runs ------------*- C++ -*-===//

#ifndef FUSER_RUNTIME_MATMUL_H
#define FUSER_RUNTIME_MATMUL_H

#include "fuser/Runtime/Allocator.h"
#include "fuser/Runtime/DType.h"

#include <optional>

namespace fuser {

/// Where the elements of a batch of matrices lie. Strides count elements.
struct MatrixLayout {
  /// Whether neighbours in a column are adjacent, rather than in a row.
  bool columnMajor = false;
  /// From one row (or column) to the next; at least the length of one.
  int64_t leadingStride = 0;
  /// From one matrix to the next; 0 repeats the first.
  int64_t batchStride = 0;
  /// A power of two that divides the address of the first element.
  size_t alignment = 1;
};

/// `result[b] = lhs[b] * rhs[b] + bias`, accumulated in f32 or wider and
/// rounded once. All sizes but `k` are positive, and the result is row-major.
struct MatmulProblem {
  DType type = DType::F32;
  int64_t batch = 1, m = 0, n = 0, k = 0;
  MatrixLayout lhs, rhs, result;
  /// The alignment of a dense vector of `n` elements to add to each row.
  std::optional<size_t> biasAlignment;
  /// Whether f32 operands may be rounded to TF32.
  bool allowTF32 = false;

  /// Fails for a type, a size or a stride that devices do not take.
  Status verify() const;
};

struct MatmulOperands {
  const void *lhs, *rhs, *bias;
  void *result, *workspace;
};

/// A product whose algorithm is chosen. Threads may share it.
class MatmulPlan {
public:
  virtual ~MatmulPlan() = default;
  virtual size_t workspaceBytes() const = 0;
  virtual Status run(const MatmulOperands &operands, Stream stream) const = 0;
};

} // namespace fuser

#endif // FUSER_RUNTIME_MATMUL_H
