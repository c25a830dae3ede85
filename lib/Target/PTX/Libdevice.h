//===- Libdevice.h - NVIDIA's math library ----------------------*- C++ -*-===//

#ifndef FUSER_LIB_TARGET_PTX_LIBDEVICE_H
#define FUSER_LIB_TARGET_PTX_LIBDEVICE_H

#include "fuser/Runtime/Result.h"

namespace llvm {
class Module;
} // namespace llvm

namespace fuser {

/// Defines the functions that the module only declares, set to keep subnormals
/// and to round square roots correctly. Fails if libdevice lacks one.
Status linkLibdevice(llvm::Module &module, int computeCapability);

} // namespace fuser

#endif // FUSER_LIB_TARGET_PTX_LIBDEVICE_H
