//===- Npy.h - Tensors in NumPy's file format -------------------*- C++ -*-===//
//
// NumPy has no bf16 and no fp8, so files hold those as f32.
//
//===----------------------------------------------------------------------===//

#ifndef FUSER_TOOLS_RUN_NPY_H
#define FUSER_TOOLS_RUN_NPY_H

#include "fuser/Runtime/Value.h"

#include <filesystem>

namespace fuser {

/// Takes either byte order. Fortran order gives a column-major tensor.
Result<Tensor> loadNpy(const std::filesystem::path &path, DType dtype,
                       Device &device);
/// Writes a tensor, or a scalar as an array of rank 0.
Status saveNpy(const std::filesystem::path &path, const Value &value);

} // namespace fuser

#endif // FUSER_TOOLS_RUN_NPY_H
