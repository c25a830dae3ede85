//===- Passes.h - From the gpu dialect to PTX -------------------*- C++ -*-===//

#ifndef FUSER_TARGET_PTX_PASSES_H
#define FUSER_TARGET_PTX_PASSES_H

#include "mlir/IR/BuiltinOps.h"
#include "mlir/Pass/Pass.h"

namespace fuser {

#define GEN_PASS_DECL
#define GEN_PASS_REGISTRATION
#include "fuser/Target/PTX/Passes.h.inc"

/// The `#nvvm.target` of a compute capability.
mlir::Attribute getChipAttr(mlir::MLIRContext *context, int computeCapability);

/// Adds the dialects that kernels are written in and lowered to, and their
/// translations to LLVM IR.
void registerTargetDialects(mlir::DialectRegistry &registry);

/// Lowers the `gpu.module` ops of a `builtin.module` for `emitKernelImage`.
void buildGpuToNvvmPipeline(mlir::OpPassManager &modulePm,
                            int computeCapability);

} // namespace fuser

#endif // FUSER_TARGET_PTX_PASSES_H
