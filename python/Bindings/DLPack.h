//===- DLPack.h - Between DLPack's descriptions and Fuser's -----*- C++ -*-===//

#ifndef FUSER_PYTHON_BINDINGS_DLPACK_H
#define FUSER_PYTHON_BINDINGS_DLPACK_H

#include "Bindings.h"
#include "fuser/Runtime/Tensor.h"

#include <nanobind/ndarray.h>

namespace fuser::python {

// These throw an `Exception` for what Fuser has no counterpart of.

/// Host memory belongs to the emulator.
Device &toDevice(nb::dlpack::device device);
DType toDType(nb::dlpack::dtype dtype);

nb::dlpack::device fromDevice(const Device &device);
nb::dlpack::dtype fromDType(DType dtype);

/// Whether writes through a capsule are allowed, and reach the array itself.
bool isWritable(nb::handle capsule);

} // namespace fuser::python

#endif // FUSER_PYTHON_BINDINGS_DLPACK_H
