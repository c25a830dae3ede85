//===- Retarget.h - From a GPU's LLVM IR to the host's ----------*- C++ -*-===//

#ifndef FUSER_LIB_TARGET_EMULATOR_RETARGET_H
#define FUSER_LIB_TARGET_EMULATOR_RETARGET_H

#include "fuser/Runtime/Result.h"

#include <span>
#include <vector>

namespace llvm {
class Function;
class TargetMachine;
} // namespace llvm

namespace fuser::emulator {

/// What launches need of a retargeted kernel.
struct KernelInterface {
  size_t parameterBytes = 0;
  /// The size of a block, if the kernel fixes it, or else 0.
  uint32_t threads = 0;
  /// The code holds the addresses of these, which lie in `sharedStorage`.
  std::vector<std::span<std::byte>> sharedArrays;
  std::vector<std::vector<std::byte>> sharedStorage;
};

/// Rewrites the kernel's module for `host`, and adds a function of the name
/// `entry` and the type of `HostCode::entry`.
Result<KernelInterface> retarget(llvm::Function &kernel,
                                 const llvm::TargetMachine &host,
                                 const std::string &entry);

} // namespace fuser::emulator

#endif // FUSER_LIB_TARGET_EMULATOR_RETARGET_H
