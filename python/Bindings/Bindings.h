//===- Bindings.h - The parts of the module `fuser._core` -------*- C++ -*-===//

#ifndef FUSER_PYTHON_BINDINGS_BINDINGS_H
#define FUSER_PYTHON_BINDINGS_BINDINGS_H

#include <nanobind/nanobind.h>

namespace fuser::python {

namespace nb = nanobind;

/// `DType`, `Extent`, `Expr` and `Graph`.
void bindBuilder(nb::module_ &module);
void bindOps(nb::module_ &module);
/// Compiling and calling.
void bindFunctions(nb::module_ &module);
/// Calls from `torch.compile`.
void bindBoxedGraph(nb::module_ &module);

} // namespace fuser::python

#endif // FUSER_PYTHON_BINDINGS_BINDINGS_H
