//===- HostKernel.h - A kernel compiled for the host ------------*- C++ -*-===//

#ifndef FUSER_LIB_TARGET_EMULATOR_HOSTKERNEL_H
#define FUSER_LIB_TARGET_EMULATOR_HOSTKERNEL_H

#include "Heap.h"

#include <atomic>

namespace fuser::emulator {

/// The part of the emulator that its kernels use.
struct DeviceState {
  Heap heap;
  uint32_t statusWord = 0;
  std::atomic<uint64_t> seed = 0;
};

/// Compiles an image of bitcode to host code.
Result<std::unique_ptr<Kernel>> loadHostKernel(const KernelImage &image,
                                               const DeviceState &device);

} // namespace fuser::emulator

#endif // FUSER_LIB_TARGET_EMULATOR_HOSTKERNEL_H
