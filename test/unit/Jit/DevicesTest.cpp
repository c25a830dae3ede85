//===- DevicesTest.cpp - Choosing a device --------------------------------===//

#include "fuser/Jit/Devices.h"

#include "Support/Results.h"
#include "fuser/Target/Emulator/Emulator.h"

using namespace fuser;

namespace {

/// The default device while FUSER_DEVICE has that value.
Result<Device *> defaultWith(const char *name) {
  const char *before = std::getenv("FUSER_DEVICE");
  std::string saved = before ? before : "";
  setenv("FUSER_DEVICE", name, /*replace=*/1);
  Result<Device *> device = defaultDevice();
  setenv("FUSER_DEVICE", saved.c_str(), /*replace=*/1);
  return device;
}

TEST(DevicesTest, TheDefaultIsAGpuIfThereIsOne) {
  Result<Device *> gpu = cudaDevice();
  EXPECT_EQ(defaultWith("").value(), gpu ? *gpu : &emulatorDevice());
}

TEST(DevicesTest, TheEnvironmentOverridesTheDefault) {
  EXPECT_EQ(defaultWith("emulator").value(), &emulatorDevice());
  EXPECT_ERROR(defaultWith("cuda:99"), Device, "FUSER_DEVICE: ");
}

TEST(DevicesTest, RejectsOtherNames) {
  for (const char *name : {"", "gpu", "cuda:", "cuda:1x", "cuda0"})
    EXPECT_ERROR(findDevice(name), InvalidArgument,
                 "'emulator', got '" + std::string(name) + "'");
}

} // namespace
