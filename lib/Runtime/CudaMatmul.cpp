//===- CudaMatmul.cpp - Matrix products through cuBLASLt ------------------===//
//
// cuBLASLt computes D = op(A) op(B) + beta C on column-major matrices. Read
// that way, a row-major matrix is its transpose, so A is the rhs and B the lhs.
//
// The bias is added by the epilogue. For a problem that has no such algorithm
// it is C instead, repeated by a leading stride of 0. So it is for rows that
// are not aligned, where the epilogue would follow a first rounding.
//
// An empty sum, k = 0, runs as a product with k = 1 of zeros in the workspace.
//
//===----------------------------------------------------------------------===//

#include "CudaMatmul.h"

#include <cublasLt.h>

#include <algorithm>
#include <bit>

namespace fuser::cuda {
namespace {

/// What NVIDIA recommends for Hopper.
constexpr uint64_t maxWorkspaceBytes = 32 << 20;
/// Required of the workspace, and the most that any operand needs.
constexpr size_t fullAlignment = 256;

struct CublasLt : Library {
  CublasLt() : Library("libcublasLt.so.13") {}

  FUSER_IMPORT(cublasLtCreate);
  FUSER_IMPORT(cublasLtGetStatusString);
  FUSER_IMPORT(cublasLtMatmul);
  FUSER_IMPORT(cublasLtMatmulAlgoGetHeuristic);
  FUSER_IMPORT(cublasLtMatmulDescCreate);
  FUSER_IMPORT(cublasLtMatmulDescDestroy);
  FUSER_IMPORT(cublasLtMatmulDescSetAttribute);
  FUSER_IMPORT(cublasLtMatmulPreferenceCreate);
  FUSER_IMPORT(cublasLtMatmulPreferenceDestroy);
  FUSER_IMPORT(cublasLtMatmulPreferenceSetAttribute);
  FUSER_IMPORT(cublasLtMatrixLayoutCreate);
  FUSER_IMPORT(cublasLtMatrixLayoutDestroy);
  FUSER_IMPORT(cublasLtMatrixLayoutSetAttribute);
};

const CublasLt &blas() {
  static const auto *functions = new CublasLt;
  return *functions;
}

Status checkBlas(cublasStatus_t status, std::string_view action) {
  if (status == CUBLAS_STATUS_SUCCESS)
    return {};
  return makeError(status == CUBLAS_STATUS_ALLOC_FAILED ? ErrorKind::OutOfMemory
                                                        : ErrorKind::Device,
                   "cuBLASLt cannot ", action, ": ",
                   blas().cublasLtGetStatusString(status));
}

/// Owns one of cuBLASLt's descriptors, which all have the same three functions.
template <typename Handle, auto Create, auto Set, auto Destroy>
class Descriptor {
public:
  Descriptor() = default;
  Descriptor(const Descriptor &) = delete;
  Descriptor &operator=(const Descriptor &) = delete;
  ~Descriptor() {
    if (handle)
      (blas().*Destroy)(handle);
  }

  Status create(auto... arguments) {
    return checkBlas((blas().*Create)(&handle, arguments...),
                     "describe a matmul");
  }

  /// `T` must be the type that the attribute is documented to have.
  template <typename T>
  Status set(auto attribute, std::type_identity_t<T> value) const {
    return checkBlas((blas().*Set)(handle, attribute,
                                   static_cast<const void *>(&value),
                                   sizeof(T)),
                     "describe a matmul");
  }

  Handle get() const { return handle; }

private:
  Handle handle = nullptr;
};

using Operation =
    Descriptor<cublasLtMatmulDesc_t, &CublasLt::cublasLtMatmulDescCreate,
               &CublasLt::cublasLtMatmulDescSetAttribute,
               &CublasLt::cublasLtMatmulDescDestroy>;
using Matrix =
    Descriptor<cublasLtMatrixLayout_t, &CublasLt::cublasLtMatrixLayoutCreate,
               &CublasLt::cublasLtMatrixLayoutSetAttribute,
               &CublasLt::cublasLtMatrixLayoutDestroy>;
using Preference = Descriptor<cublasLtMatmulPreference_t,
                              &CublasLt::cublasLtMatmulPreferenceCreate,
                              &CublasLt::cublasLtMatmulPreferenceSetAttribute,
                              &CublasLt::cublasLtMatmulPreferenceDestroy>;

cudaDataType_t toDataType(DType type) {
  switch (type) {
  case DType::F16:
    return CUDA_R_16F;
  case DType::BF16:
    return CUDA_R_16BF;
  case DType::F32:
    return CUDA_R_32F;
  default:
    return CUDA_R_64F;
  }
}

cublasComputeType_t computeTypeOf(const MatmulProblem &problem) {
  if (problem.type == DType::F64)
    return CUBLAS_COMPUTE_64F;
  return problem.type == DType::F32 && problem.allowTF32
             ? CUBLAS_COMPUTE_32F_FAST_TF32
             : CUBLAS_COMPUTE_32F;
}

size_t alignUp(size_t bytes) { return roundUp(bytes, fullAlignment); }

bool hasAlignedRows(const MatmulProblem &problem) {
  size_t bits = problem.biasAlignment.value_or(0);
  for (const MatrixLayout &layout : {problem.lhs, problem.rhs, problem.result})
    bits |= layout.alignment |
            (layout.leadingStride | layout.batchStride) * sizeOf(problem.type);
  return bits % 16 == 0;
}

enum class Bias : uint8_t { None, Epilogue, Addend };

class CudaMatmul final : public MatmulPlan {
public:
  CudaMatmul(CUcontext context, cublasLtHandle_t handle,
             const MatmulProblem &given, Bias bias)
      : context(context), handle(handle), problem(given), bias(bias) {
    if (problem.k == 0) {
      problem.k = 1;
      problem.lhs = {.leadingStride = 1, .alignment = fullAlignment};
      problem.rhs = {.leadingStride = problem.n, .alignment = fullAlignment};
      zeroBytes =
          alignUp(std::max(problem.m, problem.n) * sizeOf(problem.type));
    }
    addend = problem.result;
    if (bias == Bias::Addend)
      addend = {.alignment = problem.biasAlignment.value_or(1)};
  }

  Status prepare() {
    FUSER_CHECK(describeOperation());
    FUSER_CHECK(describe(a, problem.rhs, problem.k, problem.n));
    FUSER_CHECK(describe(b, problem.lhs, problem.m, problem.k));
    FUSER_CHECK(describe(c, addend, problem.m, problem.n));
    FUSER_CHECK(describe(d, problem.result, problem.m, problem.n));
    return chooseAlgorithm();
  }

  size_t workspaceBytes() const override {
    // Allocators promise less alignment than cuBLASLt needs.
    size_t used = zeroBytes + chosen.workspaceSize;
    return used == 0 ? 0 : used + fullAlignment;
  }

  Status run(const MatmulOperands &given, Stream stream) const override {
    ContextScope scope(context);
    MatmulOperands operands = given;
    auto *workspace =
        std::bit_cast<std::byte *>(alignUp(toCuda(operands.workspace)));
    if (zeroBytes != 0) {
      FUSER_CHECK(check(driver().cuMemsetD8Async(toCuda(workspace), 0,
                                                 zeroBytes, toCuda(stream)),
                        "clear a matmul's workspace"));
      operands.lhs = operands.rhs = workspace;
    }
    operands.workspace = workspace + zeroBytes;
    return problem.type == DType::F64 ? multiply<double>(operands, stream)
                                      : multiply<float>(operands, stream);
  }

private:
  Status describeOperation() {
    FUSER_CHECK(
        operation.create(computeTypeOf(problem),
                         problem.type == DType::F64 ? CUDA_R_64F : CUDA_R_32F));
    for (auto [attribute, layout] :
         {std::pair(CUBLASLT_MATMUL_DESC_TRANSA, problem.rhs),
          std::pair(CUBLASLT_MATMUL_DESC_TRANSB, problem.lhs)})
      FUSER_CHECK(operation.set<int32_t>(
          attribute, layout.columnMajor ? CUBLAS_OP_T : CUBLAS_OP_N));
    if (bias != Bias::Epilogue)
      return {};
    FUSER_CHECK(operation.set<uint32_t>(CUBLASLT_MATMUL_DESC_EPILOGUE,
                                        CUBLASLT_EPILOGUE_BIAS));
    // The heuristic reads only the alignment of this address.
    return operation.set<uintptr_t>(CUBLASLT_MATMUL_DESC_BIAS_POINTER,
                                    problem.biasAlignment.value_or(1));
  }

  Status describe(Matrix &matrix, const MatrixLayout &layout, int64_t rows,
                  int64_t columns) const {
    if (!layout.columnMajor)
      std::swap(rows, columns);
    FUSER_CHECK(matrix.create(toDataType(problem.type), rows, columns,
                              layout.leadingStride));
    if (problem.batch == 1)
      return {};
    FUSER_CHECK(matrix.set<int32_t>(CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT,
                                    static_cast<int32_t>(problem.batch)));
    return matrix.set<int64_t>(CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET,
                               layout.batchStride);
  }

  /// The alignment of every matrix of the batch.
  uint32_t alignmentOf(const MatrixLayout &layout) const {
    size_t width = sizeOf(problem.type);
    size_t step = problem.batch == 1 ? 0 : layout.batchStride * width;
    return 1U << std::countr_zero(std::max(layout.alignment, width) | step |
                                  fullAlignment);
  }

  Status chooseAlgorithm() {
    Preference preference;
    FUSER_CHECK(preference.create());
    FUSER_CHECK(preference.set<uint64_t>(
        CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, maxWorkspaceBytes));
    // The other ways to split k round partial sums to the result's type.
    FUSER_CHECK(
        preference.set<uint32_t>(CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK,
                                 CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE));
    for (auto [attribute, layout] :
         {std::pair(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, problem.rhs),
          std::pair(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES, problem.lhs),
          std::pair(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, addend),
          std::pair(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES,
                    problem.result)})
      FUSER_CHECK(preference.set<uint32_t>(attribute, alignmentOf(layout)));

    int found = 0;
    cublasStatus_t status = blas().cublasLtMatmulAlgoGetHeuristic(
        handle, operation.get(), a.get(), b.get(), c.get(), d.get(),
        preference.get(), /*requestedAlgoCount=*/1, &chosen, &found);
    if (status == CUBLAS_STATUS_SUCCESS && found == 0)
      status = CUBLAS_STATUS_NOT_SUPPORTED;
    return checkBlas(status, "find an algorithm for a matmul");
  }

  template <typename Scale>
  Status multiply(const MatmulOperands &operands, Stream stream) const {
    Scale alpha = 1, beta = bias == Bias::Addend ? 1 : 0;
    std::scoped_lock lock(operationMutex);
    if (bias == Bias::Epilogue)
      FUSER_CHECK(operation.set<const void *>(CUBLASLT_MATMUL_DESC_BIAS_POINTER,
                                              operands.bias));
    return checkBlas(blas().cublasLtMatmul(
                         handle, operation.get(), &alpha, operands.rhs, a.get(),
                         operands.lhs, b.get(), &beta,
                         bias == Bias::Addend ? operands.bias : operands.result,
                         c.get(), operands.result, d.get(), &chosen.algo,
                         operands.workspace, chosen.workspaceSize,
                         toCuda(stream)),
                     "run a matmul");
  }

  CUcontext context;
  cublasLtHandle_t handle;
  MatmulProblem problem;
  Bias bias;
  /// The layout of C.
  MatrixLayout addend;
  size_t zeroBytes = 0;

  /// Each run writes the address of its bias into the operation.
  mutable std::mutex operationMutex;
  Operation operation;
  Matrix a, b, c, d;
  cublasLtMatmulHeuristicResult_t chosen{};
};

} // namespace

Status MatmulPlanner::createHandle() {
  std::scoped_lock lock(mutex);
  if (handle)
    return {};
  if (!blas().status())
    return makeError(ErrorKind::Device,
                     "matrix products need cuBLAS 13, on the library path or "
                     "under CUDA_HOME: ",
                     blas().status().error().message);
  return checkBlas(blas().cublasLtCreate(&handle), "start");
}

Result<std::unique_ptr<MatmulPlan>>
MatmulPlanner::plan(const MatmulProblem &problem) {
  FUSER_CHECK(problem.verify());
  ContextScope scope(context);
  FUSER_CHECK(createHandle());
  auto planWith = [&](Bias bias) -> Result<std::unique_ptr<MatmulPlan>> {
    auto matmul = std::make_unique<CudaMatmul>(context, handle, problem, bias);
    FUSER_CHECK(matmul->prepare());
    return matmul;
  };
  if (!problem.biasAlignment)
    return planWith(Bias::None);
  if (hasAlignedRows(problem))
    if (auto fused = planWith(Bias::Epilogue))
      return fused;
  return planWith(Bias::Addend);
}

} // namespace fuser::cuda
