//===- Devices.cpp - Choosing a device ------------------------------------===//

#include "fuser/Jit/Devices.h"

#include "fuser/Target/Emulator/Emulator.h"

#include "llvm/ADT/StringRef.h"

#include <cstdlib>

namespace fuser {

Result<Device *> findDevice(std::string_view name) {
  if (name == "emulator")
    return &emulatorDevice();
  llvm::StringRef rest = name;
  int ordinal = 0;
  if (name == "cuda" ||
      (rest.consume_front("cuda:") && !rest.getAsInteger(10, ordinal)))
    return cudaDevice(ordinal);
  return makeError(ErrorKind::InvalidArgument,
                   "expected the device 'cuda', 'cuda:N' or 'emulator', got '",
                   name, "'");
}

Result<Device *> defaultDevice() {
  const char *name = std::getenv("FUSER_DEVICE");
  if (!name || !*name) {
    // Looking for a driver that is not there takes a while.
    static const Result<Device *> gpu = cudaDevice();
    return gpu ? *gpu : &emulatorDevice();
  }
  Result<Device *> device = findDevice(name);
  if (!device)
    return makeError(device.error().kind,
                     "FUSER_DEVICE: ", device.error().message);
  return device;
}

} // namespace fuser
