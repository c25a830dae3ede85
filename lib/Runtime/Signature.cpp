//===- Signature.cpp - The values that a program accepts ------------------===//

#include "fuser/Runtime/Signature.h"

#include <algorithm>

namespace fuser {
namespace {

template <typename... Parts>
Error reject(const Port &port, const Parts &...parts) {
  return makeError(ErrorKind::InvalidArgument, port.name, ": ", parts...);
}

Status checkScalar(const Port &port, const Value &value) {
  const char *expected = nullptr;
  if (port.dtype == DType::Bool)
    expected = value.getIf<bool>() ? nullptr : "a bool";
  else if (port.dtype == DType::I64)
    expected = value.getIf<int64_t>() ? nullptr : "an integer";
  else if (!value.getIf<double>() && !value.getIf<int64_t>())
    expected = "a float";
  if (expected)
    return reject(port, "expected ", expected, ", got ", value.describe());
  return {};
}

Status checkMemory(const Port &port, const Tensor &tensor) {
  const Layout &layout = tensor.layout();
  if (Status valid = layout.verify(); !valid)
    return reject(port, valid.error().message);
  if (layout.elements() == 0)
    return {};
  size_t width = sizeOf(port.dtype);
  if (!tensor.data() || reinterpret_cast<uintptr_t>(tensor.data()) % width != 0)
    return reject(port, "expected a nonzero address that is a multiple of ",
                  width, ", got ", static_cast<void *>(tensor.data()));
  if (port.written && mayOverlapItself(layout))
    return reject(port,
                  "expected a tensor that does not overlap itself, since it is "
                  "written, got sizes ",
                  toString(layout.sizes), " with strides ",
                  toString(layout.strides));
  return {};
}

} // namespace

Status Port::check(const Value &value, const Device &device) const {
  if (!rank)
    return checkScalar(*this, value);
  const auto *tensor = value.getIf<Tensor>();
  if (!tensor)
    return reject(*this, "expected a tensor, got ", value.describe());
  if (tensor->dtype() != dtype)
    return reject(*this, "expected dtype ", dtype, ", got ", value.describe());
  if (tensor->sizes().size() != *rank)
    return reject(*this, "expected rank ", *rank, " with sizes ", spelling,
                  ", got ", value.describe());
  if (&tensor->device() != &device)
    return reject(*this, "expected a tensor on ", device.info().name,
                  ", got one on ", tensor->device().info().name);
  return checkMemory(*this, *tensor);
}

Status checkValues(std::span<const Port> ports, std::span<const Value> values,
                   const Device &device,
                   const std::function<std::string()> &what) {
  if (values.size() != ports.size())
    return makeError(ErrorKind::InvalidArgument, "wrong number of ", what(),
                     ": expected ", ports.size(), ", got ", values.size());
  for (size_t i = 0; i < ports.size(); ++i)
    FUSER_CHECK(ports[i].check(values[i], device));
  return {};
}

Status checkArguments(std::span<const Port> ports,
                      std::span<const Value> values, const Device &device,
                      std::string_view function) {
  return checkValues(ports, values, device,
                     [&] { return "arguments for @" + std::string(function); });
}

} // namespace fuser
