//===- CudaMatmul.h - Matrix products through cuBLASLt ----------*- C++ -*-===//

#ifndef FUSER_LIB_RUNTIME_CUDAMATMUL_H
#define FUSER_LIB_RUNTIME_CUDAMATMUL_H

#include "CudaDriver.h"
#include "fuser/Runtime/Matmul.h"

#include <memory>

struct cublasLtContext;

namespace fuser::cuda {

/// Plans the products of one GPU. cuBLASLt is loaded for the first.
class MatmulPlanner {
public:
  explicit MatmulPlanner(CUcontext context) : context(context) {}

  Result<std::unique_ptr<MatmulPlan>> plan(const MatmulProblem &problem);

private:
  Status createHandle();

  CUcontext context;
  std::mutex mutex;
  cublasLtContext *handle = nullptr;
};

} // namespace fuser::cuda

#endif // FUSER_LIB_RUNTIME_CUDAMATMUL_H
