//===- DeviceTest.cpp - Memory, copies and timers -------------------------===//

#include "Support/DeviceTest.h"

#include "fuser/Jit/Devices.h"

#include <thread>

using namespace fuser;
using testing::ElementsAre;

namespace {

class DeviceMemoryTest : public test::DeviceTest {};
RUN_ON_EACH_DEVICE(DeviceMemoryTest);

TEST_P(DeviceMemoryTest, IsFoundByItsName) {
  EXPECT_EQ(findDevice(GetParam()).value(), &device());
  EXPECT_EQ(findDevice(device().info().name).value(), &device());
  EXPECT_GE(device().info().computeCapability, 80);
}

TEST_P(DeviceMemoryTest, CopiesWithinTheDevice) {
  Tensor source = tensor(DType::I16, {3}, {1, 2, 3});
  Tensor target = tensor(DType::I16, {4}, {0, 0, 0, 0});
  ASSERT_OK(device().copyOnDevice(target.data() + 2, source.data(), 4, {}));
  EXPECT_THAT(target.toValues().value(), ElementsAre(0, 1, 2, 0));
}

TEST_P(DeviceMemoryTest, StaysUsableAfterRunningOutOfMemory) {
  EXPECT_ERROR(device().allocator().allocate(size_t{1} << 40, {}), OutOfMemory,
               "1099511627776 bytes");
  EXPECT_THAT(tensor(DType::F32, {}, {7}).toValues().value(), ElementsAre(7));
}

TEST_P(DeviceMemoryTest, AnyThreadMayFreeATensor) {
  std::jthread([moved = tensor(DType::F32, {2}, {1, 2})]() mutable {
    Tensor last = std::move(moved);
    EXPECT_THAT(last.toValues().value(), ElementsAre(1, 2));
  }).join();
}

TEST_P(DeviceMemoryTest, TimesQueuedWork) {
  Layout layout = Layout::dense(DType::U8, {1 << 20});
  Tensor source = Tensor::empty(device(), layout).value();
  Tensor target = Tensor::empty(device(), layout).value();
  auto copy = [&] {
    return device().copyOnDevice(target.data(), source.data(), 1 << 20, {});
  };
  EXPECT_GT(device().time(copy, {}).value(), 0);

  auto fail = []() -> Status { return Error{ErrorKind::Internal, "no work"}; };
  EXPECT_ERROR(device().time(fail, {}), Internal, "no work");
}

} // namespace
