//===- MatmulPlanTest.cpp - The matrix products of a device ---------------===//

#include "Support/DeviceTest.h"

#include <bit>
#include <random>

using namespace fuser;
using testing::Each;

namespace {

/// How the operands of a product lie in memory.
struct Arrangement {
  bool lhsColumnMajor = false, rhsColumnMajor = false;
  bool bias = false, sharedRhs = false;
  /// Elements before each operand, and after each of its rows or columns.
  int64_t padding = 0;
};

size_t alignmentOf(const Tensor &tensor) {
  return 1 << std::countr_zero(reinterpret_cast<uintptr_t>(tensor.data()) |
                               256);
}

MatrixLayout layoutOf(const Tensor &matrices, bool columnMajor) {
  const Dims &strides = matrices.strides();
  return {columnMajor, strides[columnMajor ? 2 : 1], strides[0],
          alignmentOf(matrices)};
}

class MatmulPlanTest : public test::DeviceTest {
protected:
  /// Holds small integers, so that every order of summation is exact.
  Tensor matrices(DType type, int64_t batch, int64_t rows, int64_t columns,
                  bool columnMajor, int64_t padding) {
    int64_t leading = (columnMajor ? rows : columns) + padding;
    int64_t stride = leading * (columnMajor ? columns : rows);
    std::vector<double> values(padding + batch * stride);
    for (double &value : values)
      value = static_cast<double>(random() % 7) - 3;
    Dims strides =
        columnMajor ? Dims{stride, 1, leading} : Dims{stride, leading, 1};
    return tensor(type, {std::ssize(values)}, values)
        .view({batch, rows, columns}, strides, padding)
        .value();
  }

  Status run(const MatmulProblem &problem, MatmulOperands operands) const {
    auto plan = device().planMatmul(problem);
    FUSER_CHECK(plan);
    Allocation workspace =
        Allocation::make(device().allocator(), (*plan)->workspaceBytes(), {})
            .value();
    operands.workspace = workspace.data;
    return (*plan)->run(operands, {});
  }

  void check(DType type, int64_t batch, int64_t m, int64_t n, int64_t k,
             Arrangement how) {
    SCOPED_TRACE(testing::Message()
                 << type << " " << toString({batch, m, n, k}) << " arranged "
                 << toString({how.lhsColumnMajor, how.rhsColumnMajor, how.bias,
                              how.sharedRhs, how.padding}));
    Tensor lhs = matrices(type, batch, m, k, how.lhsColumnMajor, how.padding);
    Tensor rhs = matrices(type, batch, k, n, how.rhsColumnMajor, how.padding);
    if (how.sharedRhs)
      rhs = rhs.view(rhs.sizes(), {0, rhs.strides()[1], rhs.strides()[2]})
                .value();
    Tensor bias = matrices(type, 1, 1, n, false, how.padding);
    Tensor result = matrices(type, batch, m, n, false, how.padding);

    MatmulProblem problem{type,
                          batch,
                          m,
                          n,
                          k,
                          layoutOf(lhs, how.lhsColumnMajor),
                          layoutOf(rhs, how.rhsColumnMajor),
                          layoutOf(result, false)};
    if (how.bias)
      problem.biasAlignment = alignmentOf(bias);
    ASSERT_OK(run(problem, {lhs.data(), rhs.data(),
                            how.bias ? bias.data() : nullptr, result.data()}));

    std::vector<double> a = lhs.toValues().value(), b = rhs.toValues().value();
    std::vector<double> added =
        how.bias ? bias.toValues().value() : std::vector<double>(n);
    std::vector<double> sums;
    for (int64_t row = 0; row < batch * m; ++row)
      for (int64_t column = 0; column < n; ++column) {
        double &sum = sums.emplace_back(added[column]);
        for (int64_t i = 0; i < k; ++i)
          sum += a[row * k + i] * b[(row / m * k + i) * n + column];
      }
    EXPECT_EQ(result.toValues().value(),
              tensor(type, result.sizes(), sums).toValues().value());
  }

  static constexpr std::array types{DType::F16, DType::BF16, DType::F32,
                                    DType::F64};

private:
  std::mt19937 random{1};
};
RUN_ON_EACH_DEVICE(MatmulPlanTest);

TEST_P(MatmulPlanTest, TakesTransposedOperandsAndABias) {
  for (DType type : types)
    for (int bits = 0; bits < 8; ++bits)
      for (int64_t batch : {1, 3})
        check(type, batch, 16, 8, 24,
              {(bits & 1) != 0, (bits & 2) != 0, (bits & 4) != 0});
}

TEST_P(MatmulPlanTest, TakesOddSizesAndMisalignedOperands) {
  for (DType type : types)
    for (bool flag : {false, true}) {
      check(type, 1, 5, 7, 3, {.rhsColumnMajor = flag, .bias = flag});
      check(type, 2, 8, 8, 8, {.bias = flag, .padding = 1});
      check(type, 3, 1, 9, 5, {.lhsColumnMajor = flag, .bias = true});
      check(type, 1, 9, 1, 5, {.rhsColumnMajor = flag, .bias = true});
      check(type, 1, 1, 1, 1, {.bias = flag, .padding = 3});
    }
}

TEST_P(MatmulPlanTest, RepeatsAnOperandWithABatchStrideOfZero) {
  for (DType type : types)
    check(type, 4, 3, 8, 16, {.bias = true, .sharedRhs = true});
}

TEST_P(MatmulPlanTest, AnEmptySumIsZeroOrTheBias) {
  for (DType type : types)
    for (bool bias : {false, true})
      check(type, 2, 3, 5, 0, {.bias = bias});
}

TEST_P(MatmulPlanTest, RoundsALongSumOnce) {
  // A shape that invites a split of k.
  check(DType::BF16, 1, 8, 8, 32768, {});
}

TEST_P(MatmulPlanTest, KeepsAllBitsOfF32) {
  constexpr int64_t size = 64;
  auto filled = [&](double value) {
    return tensor(DType::F32, {1, size, size},
                  std::vector<double>(size * size, value));
  };
  Tensor lhs = filled(1 + 0x1p-14), rhs = filled(1), result = filled(0);
  MatrixLayout layout{.leadingStride = size, .alignment = 16};
  ASSERT_OK(run({DType::F32, 1, size, size, size, layout, layout, layout},
                {lhs.data(), rhs.data(), nullptr, result.data()}));
  EXPECT_THAT(result.toValues().value(), Each(size + size * 0x1p-14));
}

TEST_P(MatmulPlanTest, RejectsMalformedProblems) {
  MatrixLayout layout{.leadingStride = 4};
  EXPECT_ERROR(device().planMatmul({DType::I32, 1, 4, 4, 4}), InvalidArgument,
               "got i32");
  EXPECT_ERROR(device().planMatmul({DType::F32, 1, 0, 4, 4}), InvalidArgument,
               "m = 0");
  EXPECT_ERROR(device().planMatmul({DType::F32, 1, 1L << 31, 4, 4}),
               InvalidArgument, "at most 2147483647");
  EXPECT_ERROR(
      device().planMatmul({DType::F32, 1, 4, 4, 5, layout, layout, layout}),
      InvalidArgument, "lhs to have a leading stride of at least 5");
}

TEST(HostMatmulTest, ChecksThePromisedAlignment) {
  Device &device = emulatorDevice();
  Tensor values = Tensor::fromValues(device, DType::F32, {2}, {1, 2}).value();
  MatrixLayout layout{.leadingStride = 1, .alignment = 16};
  auto plan =
      device.planMatmul({DType::F32, 1, 1, 1, 1, layout, layout, layout})
          .value();
  EXPECT_ERROR(
      plan->run({values.data(), values.data() + 4, nullptr, values.data()}, {}),
      Device, "rhs to be aligned to 16 bytes");
}

} // namespace
