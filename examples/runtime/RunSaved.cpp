//===- RunSaved.cpp - Run a saved function without the compiler -----------===//
//
//   fuser-run examples/rms_norm.mlir --size=n=64,d=4096 --export=norm.fuser
//   run-saved norm.fuser
//
// This program links only the runtime library, and needs a GPU.
//
//===----------------------------------------------------------------------===//

#include <fuser/Runtime/SavedFunction.h>

#include <iostream>

using namespace fuser;

static Status run(const char *path) {
  Result<Device *> gpu = cudaDevice();
  FUSER_CHECK(gpu);
  Result<SavedFunction> norm = SavedFunction::load(path, **gpu);
  FUSER_CHECK(norm);
  Tensor rows =
      Tensor::fromValues(**gpu, DType::BF16, {2, 2}, {3, -3, 1, 7}).value();
  Tensor gains = Tensor::fromValues(**gpu, DType::BF16, {2}, {1, 10}).value();
  Result<Values> results = (*norm)(rows, gains);
  FUSER_CHECK(results);
  for (double element : results->front().tensor().toValues().value())
    std::cout << element << '\n';
  return {};
}

int main(int argc, char **argv) {
  Status status = run(argc > 1 ? argv[1] : "norm.fuser");
  if (!status)
    std::cerr << status.error().message << '\n';
  return status ? 0 : 1;
}
