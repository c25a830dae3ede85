//===- Torch.h - Calls on PyTorch's tensors ---------------------*- C++ -*-===//

#ifndef FUSER_PYTHON_BINDINGS_TORCH_H
#define FUSER_PYTHON_BINDINGS_TORCH_H

#include "Exchange.h"

namespace fuser::python {

/// False, at no cost, in a process that has not imported PyTorch.
bool isTorchTensor(nb::handle object);

// These take PyTorch's tensors.

Device &getTorchDevice(nb::handle tensor);
/// Whether its memory holds its elements, and autograd need not know of a call.
bool isPlain(nb::handle tensor);
/// The tensor, or a copy if it is a lazy negation or lazy zeros.
nb::object materialize(nb::handle tensor);
/// The element of a host tensor of rank 0.
Value readElement(nb::handle tensor);

/// Uses PyTorch's allocator, and its current stream on the device.
std::shared_ptr<Exchange> makeTorchExchange(Device &device);

} // namespace fuser::python

#endif // FUSER_PYTHON_BINDINGS_TORCH_H
