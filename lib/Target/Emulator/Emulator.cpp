//===- Emulator.cpp - A device that runs GPU kernels on the host ----------===//

#include "fuser/Target/Emulator/Emulator.h"

#include "DelayedLink.h"
#include "HostKernel.h"
#include "HostMatmul.h"

#include <chrono>

namespace fuser {
namespace {

class Emulator final : public Device {
public:
  const DeviceInfo &info() const override { return description; }
  Allocator &allocator() override { return state.heap; }
  Link &link() override { return copies; }
  uint32_t *statusWord() override { return &state.statusWord; }
  void setSeed(uint64_t seed) { state.seed = seed; }

  Result<std::unique_ptr<Kernel>> load(const KernelImage &image) override {
    return emulator::loadHostKernel(image, state);
  }

  Result<std::unique_ptr<MatmulPlan>>
  planMatmul(const MatmulProblem &problem) override {
    return emulator::planHostMatmul(problem, state.heap);
  }

  // So that an address which a recording should not have kept is a fault here.
  bool canReplay(Stream) override { return true; }

  Status copyToDevice(void *target, const void *source, size_t bytes,
                      Stream stream) override {
    return copyOnDevice(target, source, bytes, stream);
  }

  Status copyToHost(void *target, const void *source, size_t bytes,
                    Stream stream) override {
    return copyOnDevice(target, source, bytes, stream);
  }

  Status copyOnDevice(void *target, const void *source, size_t bytes,
                      Stream) override {
    return state.heap.copy(target, source, bytes);
  }

  Result<double> time(const std::function<Status()> &work, Stream) override {
    auto start = std::chrono::steady_clock::now();
    FUSER_CHECK(work());
    auto end = std::chrono::steady_clock::now();
    return std::chrono::duration<double>(end - start).count();
  }

protected:
  Status wait(Stream) override { return {}; }

private:
  DeviceInfo description{.name = "emulator",
                         .model = "emulated H100",
                         .format = CodeFormat::Bitcode,
                         .checksAccesses = true};
  emulator::DeviceState state;
  emulator::DelayedLink copies{state};
};

/// Never destroyed, since tensors may live in static objects.
Emulator &instance() {
  static auto *emulator = new Emulator;
  return *emulator;
}

} // namespace

Device &emulatorDevice() { return instance(); }

void setEmulatorSeed(uint64_t seed) { instance().setSeed(seed); }

} // namespace fuser
