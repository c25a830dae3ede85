//===- Matmul.cpp - Matrix products that a device runs --------------------===//

#include "fuser/Runtime/Matmul.h"

#include <algorithm>
#include <bit>

namespace fuser {
namespace {

Status verifyLayout(const char *name, const MatrixLayout &layout, int64_t rows,
                    int64_t columns) {
  if (rows == 0 || columns == 0)
    return {};
  int64_t length = layout.columnMajor ? rows : columns;
  if (layout.leadingStride < length || layout.batchStride < 0)
    return makeError(ErrorKind::InvalidArgument, "expected the matmul's ", name,
                     " to have a leading stride of at least ", length,
                     " and a batch stride of at least 0, got ",
                     layout.leadingStride, " and ", layout.batchStride);
  if (!std::has_single_bit(layout.alignment))
    return makeError(ErrorKind::InvalidArgument, "expected the matmul's ", name,
                     " to have an alignment that is a power of two, got ",
                     layout.alignment);
  return {};
}

} // namespace

Status MatmulProblem::verify() const {
  if (!isFloat(type) || sizeOf(type) < 2)
    return makeError(ErrorKind::InvalidArgument,
                     "expected a matmul of f16, bf16, f32 or f64, got ", type);
  if (std::min({batch, m, n, k + 1}) < 1 ||
      std::max({batch, m, n, k}) > INT32_MAX)
    return makeError(
        ErrorKind::InvalidArgument,
        "expected a matmul with batch, m, n >= 1 and k >= 0, all at most ",
        INT32_MAX, ", got batch = ", batch, ", m = ", m, ", n = ", n,
        ", k = ", k);
  if (result.columnMajor)
    return makeError(ErrorKind::InvalidArgument,
                     "expected the matmul's result to be row-major");
  FUSER_CHECK(verifyLayout("lhs", lhs, m, k));
  FUSER_CHECK(verifyLayout("rhs", rhs, k, n));
  FUSER_CHECK(verifyLayout("result", result, m, n));
  return verifyLayout(
      "bias", {.leadingStride = n, .alignment = biasAlignment.value_or(1)}, 1,
      n);
}

} // namespace fuser
