//===- ForwardingDevice.h - A device to override in part --------*- C++ -*-===//

#ifndef FUSER_TEST_SUPPORT_FORWARDINGDEVICE_H
#define FUSER_TEST_SUPPORT_FORWARDINGDEVICE_H

#include "fuser/Runtime/Device.h"

namespace fuser::test {

/// Kernels are cached by their device's address, so it must never be destroyed.
class ForwardingDevice : public Device {
public:
  explicit ForwardingDevice(Device &base) : base(base) {}

  const DeviceInfo &info() const override { return base.info(); }
  Allocator &allocator() override { return base.allocator(); }
  Link &link() override { return base.link(); }
  uint32_t *statusWord() override { return base.statusWord(); }
  bool canReplay(Stream stream) override { return base.canReplay(stream); }

  Result<std::unique_ptr<Kernel>> load(const KernelImage &image) override {
    return base.load(image);
  }
  Result<std::unique_ptr<MatmulPlan>>
  planMatmul(const MatmulProblem &problem) override {
    return base.planMatmul(problem);
  }
  Status copyToDevice(void *target, const void *source, size_t bytes,
                      Stream stream) override {
    return base.copyToDevice(target, source, bytes, stream);
  }
  Status copyToHost(void *target, const void *source, size_t bytes,
                    Stream stream) override {
    return base.copyToHost(target, source, bytes, stream);
  }
  Status copyOnDevice(void *target, const void *source, size_t bytes,
                      Stream stream) override {
    return base.copyOnDevice(target, source, bytes, stream);
  }
  Result<double> time(const std::function<Status()> &work,
                      Stream stream) override {
    return base.time(work, stream);
  }

protected:
  Status wait(Stream stream) override { return base.synchronize(stream); }

private:
  Device &base;
};

} // namespace fuser::test

#endif // FUSER_TEST_SUPPORT_FORWARDINGDEVICE_H
