//===- Devices.h - Choosing a device ----------------------------*- C++ -*-===//

#ifndef FUSER_JIT_DEVICES_H
#define FUSER_JIT_DEVICES_H

#include "fuser/Runtime/Device.h"

namespace fuser {

/// The device called `cuda`, `cuda:N` or `emulator`.
Result<Device *> findDevice(std::string_view name);

/// The device that the environment variable FUSER_DEVICE names. Without that,
/// the first GPU, or the emulator where there is none.
Result<Device *> defaultDevice();

} // namespace fuser

#endif // FUSER_JIT_DEVICES_H
