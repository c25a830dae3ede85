//===- KernelImage.h - Code that a device loads -----------------*- C++ -*-===//

#ifndef FUSER_TARGET_PTX_KERNELIMAGE_H
#define FUSER_TARGET_PTX_KERNELIMAGE_H

#include "fuser/Runtime/Device.h"

namespace mlir {
class ModuleOp;
class Operation;
} // namespace mlir

namespace fuser {

/// Compiles the only kernel of the only `gpu.module`, which
/// `buildGpuToNvvmPipeline` has lowered. Threads may compile different modules
/// of one context at once.
Result<KernelImage> emitKernelImage(mlir::ModuleOp lowered,
                                    const DeviceInfo &device);

/// The same, given that `gpu.module` itself.
Result<KernelImage> emitGpuModule(mlir::Operation *gpuModule,
                                  const DeviceInfo &device);

/// Parses, lowers and compiles the text of a `gpu.module` with one kernel.
Result<KernelImage> compileGpuModule(std::string_view text,
                                     const DeviceInfo &device);

/// Turns any symbol into a name that is valid in PTX and in a file system.
std::string toIdentifier(std::string_view symbol);

} // namespace fuser

#endif // FUSER_TARGET_PTX_KERNELIMAGE_H
