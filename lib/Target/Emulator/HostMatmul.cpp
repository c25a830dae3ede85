//===- HostMatmul.cpp - Matrix products on the host -----------------------===//

#include "HostMatmul.h"

#include <vector>

namespace fuser::emulator {
namespace {

/// One operand: a batch of matrices in memory.
struct Matrices {
  const char *name;
  const void *data;
  MatrixLayout layout;
  int64_t rows, columns;

  /// In elements.
  int64_t offset(int64_t batch, int64_t row, int64_t column) const {
    if (layout.columnMajor)
      std::swap(row, column);
    return batch * layout.batchStride + row * layout.leadingStride + column;
  }
};

class HostMatmul final : public MatmulPlan {
public:
  HostMatmul(const MatmulProblem &problem, const Heap &heap)
      : problem(problem), width(sizeOf(problem.type)), heap(heap) {}

  size_t workspaceBytes() const override { return 0; }

  Status run(const MatmulOperands &operands, Stream) const override {
    int64_t m = problem.m, n = problem.n, k = problem.k;
    Matrices lhs{"lhs", operands.lhs, problem.lhs, m, k};
    Matrices rhs{"rhs", operands.rhs, problem.rhs, k, n};
    Matrices result{"result", operands.result, problem.result, m, n};
    Matrices bias{"bias",
                  operands.bias,
                  {.alignment = problem.biasAlignment.value_or(1)},
                  problem.biasAlignment ? 1 : 0,
                  n};
    for (const Matrices &operand : {lhs, rhs, result, bias})
      FUSER_CHECK(check(operand));

    std::vector<double> initial = read(bias, 0);
    initial.resize(n);
    auto *output = static_cast<std::byte *>(operands.result);
    for (int64_t batch = 0; batch < problem.batch; ++batch) {
      std::vector<double> a = read(lhs, batch), b = read(rhs, batch), sums;
      for (int64_t row = 0; row < m; ++row) {
        sums = initial;
        for (int64_t i = 0; i < k; ++i)
          addMultiple(sums.data(), a[row * k + i], &b[i * n]);
        for (int64_t column = 0; column < n; ++column)
          storeElement(problem.type, sums[column],
                       output + result.offset(batch, row, column) * width);
      }
    }
    return {};
  }

private:
  Status check(const Matrices &operand) const {
    if (operand.rows == 0 || operand.columns == 0)
      return {};
    if (reinterpret_cast<uintptr_t>(operand.data) % operand.layout.alignment)
      return makeError(ErrorKind::Device, "expected the matmul's ",
                       operand.name, " to be aligned to ",
                       operand.layout.alignment, " bytes, got ", operand.data);
    int64_t last = operand.offset(problem.batch - 1, operand.rows - 1,
                                  operand.columns - 1);
    return heap.check(operand.data, (last + 1) * width);
  }

  /// One matrix, row-major.
  std::vector<double> read(const Matrices &operand, int64_t batch) const {
    const auto *data = static_cast<const std::byte *>(operand.data);
    std::vector<double> values;
    values.reserve(operand.rows * operand.columns);
    for (int64_t row = 0; row < operand.rows; ++row)
      for (int64_t column = 0; column < operand.columns; ++column)
        values.push_back(loadElement(
            problem.type, data + operand.offset(batch, row, column) * width));
    return values;
  }

  void addMultiple(double *sums, double factor, const double *row) const {
    for (int64_t column = 0; column < problem.n; ++column)
      sums[column] += factor * row[column];
  }

  MatmulProblem problem;
  size_t width;
  const Heap &heap;
};

} // namespace

Result<std::unique_ptr<MatmulPlan>> planHostMatmul(const MatmulProblem &problem,
                                                   const Heap &heap) {
  FUSER_CHECK(problem.verify());
  return std::make_unique<HostMatmul>(problem, heap);
}

} // namespace fuser::emulator
