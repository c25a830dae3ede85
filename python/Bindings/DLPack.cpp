//===- DLPack.cpp - Between DLPack's descriptions and Fuser's -------------===//

#include "DLPack.h"

#include "fuser/Target/Emulator/Emulator.h"

#include <algorithm>

namespace fuser::python {
namespace {

using Code = nb::dlpack::dtype_code;

/// In the order of `DType`.
constexpr std::array codes{Code::Bool,          Code::UInt,        Code::Int,
                           Code::Int,           Code::Int,         Code::Int,
                           Code::Float8_E4M3FN, Code::Float8_E5M2, Code::Float,
                           Code::Bfloat,        Code::Float,       Code::Float};

} // namespace

Device &toDevice(nb::dlpack::device device) {
  switch (device.device_type) {
  case nb::device::cpu::value:
  case nb::device::cuda_host::value:
    return emulatorDevice();
  case nb::device::cuda::value:
  case nb::device::cuda_managed::value:
    return *cudaDevice(device.device_id).value();
  default:
    throw Exception(makeError(ErrorKind::InvalidArgument,
                              "expected a tensor on the CPU or on a CUDA "
                              "device, got DLPack's device type ",
                              device.device_type));
  }
}

nb::dlpack::device fromDevice(const Device &device) {
  if (&device == &emulatorDevice())
    return {nb::device::cpu::value, 0};
  return {nb::device::cuda::value, device.info().ordinal};
}

nb::dlpack::dtype fromDType(DType dtype) {
  return {static_cast<uint8_t>(codes[std::to_underlying(dtype)]),
          static_cast<uint8_t>(8 * sizeOf(dtype)), 1};
}

DType toDType(nb::dlpack::dtype dtype) {
  for (size_t i = codes.size(); i-- > 0;)
    if (auto candidate = static_cast<DType>(i); fromDType(candidate) == dtype)
      return candidate;
  throw Exception(makeError(ErrorKind::InvalidArgument,
                            "expected elements that are bools, uint8, signed "
                            "integers or real floats, "
                            "got DLPack's type code ",
                            int{dtype.code}, " with ", int{dtype.bits},
                            " bits"));
}

bool isWritable(nb::handle capsule) {
  /// The start of `DLManagedTensorVersioned`.
  struct Header {
    uint32_t major, minor;
    void *context, *deleter;
    uint64_t flags;
  };
  constexpr uint64_t readOnly = 1, isCopied = 2;
  constexpr const char *name = "dltensor_versioned";
  if (!PyCapsule_IsValid(capsule.ptr(), name))
    return true;
  auto *header =
      static_cast<Header *>(PyCapsule_GetPointer(capsule.ptr(), name));
  return (header->flags & (readOnly | isCopied)) == 0;
}

} // namespace fuser::python
