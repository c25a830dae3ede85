//===- Callback.h - Python functions that a program calls -------*- C++ -*-===//

#ifndef FUSER_PYTHON_BINDINGS_CALLBACK_H
#define FUSER_PYTHON_BINDINGS_CALLBACK_H

#include "Exchange.h"

namespace fuser::python {

/// A function whose operands and results cross in stated ways. It returns a
/// list, of tensors that are new unless Python can see otherwise.
struct Callback {
  nb::object function;
  std::vector<Passing> operands, results;
};

/// Takes a `Callback`, or any function of tensors and numbers. The results of
/// the second kind are copied, since the function may have kept their memory.
ExternalFunction makeExternal(nb::handle function);

} // namespace fuser::python

#endif // FUSER_PYTHON_BINDINGS_CALLBACK_H
