//===- DeviceTest.h - Tests that run on each device -------------*- C++ -*-===//
//
//   class SoftmaxTest : public DeviceTest {};
//   RUN_ON_EACH_DEVICE(SoftmaxTest);
//
//   TEST_P(SoftmaxTest, RowsSumToOne) { ... device() ... }
//
// The cases are named SoftmaxTest.RowsSumToOne/emulator and .../cuda.
//
//===----------------------------------------------------------------------===//

#ifndef FUSER_TEST_SUPPORT_DEVICETEST_H
#define FUSER_TEST_SUPPORT_DEVICETEST_H

#include "Support/Results.h"
#include "fuser/Runtime/Tensor.h"
#include "fuser/Target/Emulator/Emulator.h"

namespace fuser::test {

class DeviceTest : public testing::TestWithParam<std::string> {
protected:
  void SetUp() override {
    Result<Device *> found = onEmulator() ? &emulatorDevice() : cudaDevice();
    if (!found)
      GTEST_SKIP() << found.error().message;
    current = *found;
  }

  /// Also keeps a failed index check from reaching the next test.
  void TearDown() override {
    if (current)
      EXPECT_OK(current->synchronize());
  }

  Device &device() const { return *current; }
  static bool onEmulator() { return GetParam() == "emulator"; }

  /// A row-major tensor on the device.
  Tensor tensor(DType dtype, Dims sizes,
                const std::vector<double> &values) const {
    return Tensor::fromValues(device(), dtype, std::move(sizes), values)
        .value();
  }

private:
  Device *current = nullptr;
};

} // namespace fuser::test

#define RUN_ON_EACH_DEVICE(Fixture)                                            \
  INSTANTIATE_TEST_SUITE_P(, Fixture, testing::Values("emulator", "cuda"),     \
                           [](const auto &info) { return info.param; })

#endif // FUSER_TEST_SUPPORT_DEVICETEST_H
