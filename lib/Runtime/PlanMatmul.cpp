//===- PlanMatmul.cpp - From strided buffers to a library's matrices ------===//
//
// A library takes matrices with adjacent rows or columns, in one evenly spaced
// batch. Only the actual strides tell whether a buffer is such a batch, so the
// choice falls here:
//
// 1. Describe each operand where it lies, or else stage it in a dense copy.
// 2. Stack a batch whose matrices share their right operand into one matrix.
// 3. Take the product's algorithm from a cache that all programs share.
//
//===----------------------------------------------------------------------===//

#include "Plan.h"

#include <algorithm>

namespace fuser {
namespace {

/// The stride of the batch axes taken as one, if they can be.
std::optional<int64_t> mergeBatchAxes(const Layout &layout) {
  int64_t stride = 0, count = 1;
  for (size_t axis = layout.sizes.size() - 2; axis-- > 0;) {
    if (layout.sizes[axis] == 1)
      continue;
    if (count == 1)
      stride = layout.strides[axis];
    if (stride < 0 || layout.strides[axis] != stride * count)
      return std::nullopt;
    count *= layout.sizes[axis];
  }
  return stride;
}

std::optional<MatrixLayout> describeMatrices(const Layout &layout,
                                             bool allowColumnMajor) {
  size_t rows = layout.sizes.size() - 2, columns = rows + 1;
  if (layout.elements() == 0)
    return MatrixLayout{false, std::max<int64_t>(layout.sizes[columns], 1)};
  std::optional<int64_t> batchStride = mergeBatchAxes(layout);
  if (!batchStride)
    return std::nullopt;

  auto tryOrder = [&](size_t outer,
                      size_t inner) -> std::optional<MatrixLayout> {
    int64_t length = layout.sizes[inner];
    int64_t leading = layout.sizes[outer] == 1 ? length : layout.strides[outer];
    if ((length != 1 && layout.strides[inner] != 1) || leading < length)
      return std::nullopt;
    return MatrixLayout{inner == rows, leading, *batchStride};
  };
  std::optional<MatrixLayout> rowMajor = tryOrder(rows, columns);
  return rowMajor || !allowColumnMajor ? rowMajor : tryOrder(columns, rows);
}

size_t alignmentOf(int64_t misalignment) {
  return misalignment == 0 ? Allocator::alignment
                           : misalignment & -misalignment;
}

std::shared_ptr<const Layout> denseLike(const Layout &layout) {
  return std::make_shared<const Layout>(
      Layout::dense(layout.dtype, layout.sizes));
}

MatrixLayout planMatrices(const AlignedPlace &given, bool allowColumnMajor,
                          PlannedMatmul::Operand &operand) {
  const Layout &layout = *given.place.layout;
  operand.place = given.place;
  if (auto matrices = describeMatrices(layout, allowColumnMajor)) {
    matrices->alignment = alignmentOf(given.misalignment);
    return *matrices;
  }
  operand.staged = denseLike(layout);
  int64_t columns = layout.sizes.back(), rows = layout.sizes.end()[-2];
  return {false, columns, layout.sizes.size() == 2 ? 0 : rows * columns,
          Allocator::alignment};
}

/// Returns the alignment of the bias.
size_t planBias(const AlignedPlace &given, PlannedMatmul::Operand &operand) {
  const Layout &layout = *given.place.layout;
  operand.place = given.place;
  if (layout.sizes[0] == 1 || layout.strides[0] == 1)
    return alignmentOf(given.misalignment);
  operand.staged = denseLike(layout);
  return Allocator::alignment;
}

void stackBatch(MatmulProblem &problem) {
  auto rowsRunOn = [&](const MatrixLayout &layout) {
    return !layout.columnMajor &&
           (problem.m == 1
                ? layout.batchStride >= layout.leadingStride
                : layout.batchStride == problem.m * layout.leadingStride);
  };
  if (problem.batch == 1 || problem.rhs.batchStride != 0 ||
      problem.batch * problem.m > INT32_MAX || !rowsRunOn(problem.lhs) ||
      !rowsRunOn(problem.result))
    return;
  for (MatrixLayout *layout : {&problem.lhs, &problem.result})
    layout->leadingStride = std::exchange(layout->batchStride, 0) / problem.m;
  problem.m *= std::exchange(problem.batch, 1);
}

Result<std::shared_ptr<const MatmulPlan>>
getProduct(const MatmulProblem &problem, Device &device) {
  constexpr size_t capacity = 4096;
  // Never destroyed, since the library may be gone by then.
  static auto *products = new Cache<MatmulPlan>(capacity);

  CacheKey key;
  key.add(&device, problem.type, problem.batch, problem.m, problem.n, problem.k,
          problem.biasAlignment.value_or(0), problem.allowTF32);
  for (const MatrixLayout &layout : {problem.lhs, problem.rhs, problem.result})
    key.add(layout.columnMajor, layout.leadingStride, layout.batchStride,
            layout.alignment);
  return products->get(key, [&]() -> Result<std::shared_ptr<const MatmulPlan>> {
    Result<std::unique_ptr<MatmulPlan>> product = device.planMatmul(problem);
    FUSER_CHECK(product);
    return std::move(*product);
  });
}

} // namespace

Result<PlannedMatmul> planMatmul(std::span<const AlignedPlace> operands,
                                 bool allowTF32, Device &device) {
  const Layout &result = *operands.back().place.layout;
  MatmulProblem problem;
  problem.type = result.dtype;
  problem.m = result.sizes.end()[-2];
  problem.n = result.sizes.back();
  problem.k = operands[0].place.layout->sizes.back();
  problem.batch = result.elements() / (problem.m * problem.n);
  problem.allowTF32 = allowTF32;

  PlannedMatmul planned;
  problem.lhs = planMatrices(operands[0], true, planned.lhs);
  problem.rhs = planMatrices(operands[1], true, planned.rhs);
  problem.result = planMatrices(operands.back(), false, planned.result);
  if (operands.size() == 4)
    problem.biasAlignment = planBias(operands[2], planned.bias.emplace());
  stackBatch(problem);

  auto product = getProduct(problem, device);
  FUSER_CHECK(product);
  planned.product = std::move(*product);
  planned.workspace.bytes = planned.product->workspaceBytes();
  return planned;
}

} // namespace fuser
