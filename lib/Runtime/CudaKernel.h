//===- CudaKernel.h - Kernels on a GPU --------------------------*- C++ -*-===//

#ifndef FUSER_LIB_RUNTIME_CUDAKERNEL_H
#define FUSER_LIB_RUNTIME_CUDAKERNEL_H

#include "CudaDriver.h"
#include "fuser/Runtime/Device.h"

namespace fuser::cuda {

/// The largest cluster that every GPU with clusters can run.
constexpr int portableCluster = 8;

/// The driver loads only one PTX module at a time, but links any number.
Result<KernelImage> assemble(CUcontext context, KernelImage image);

/// A module may only be unloaded once the whole context is idle, and waiting
/// for that would break any capture in progress. So the modules of destroyed
/// kernels stay until a `load` finds many of them.
class KernelLoader {
public:
  KernelLoader(CUcontext context, const DeviceInfo &device)
      : context(context), device(device) {}

  Result<std::unique_ptr<Kernel>> load(const KernelImage &image);

private:
  class LoadedKernel;

  void unloadRetired();

  CUcontext context;
  const DeviceInfo &device;
  std::mutex mutex;
  std::vector<CUmodule> retired;
};

} // namespace fuser::cuda

#endif // FUSER_LIB_RUNTIME_CUDAKERNEL_H
