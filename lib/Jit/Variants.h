//===- Variants.h - Compiling a segment for the sizes at hand ---*- C++ -*-===//

#ifndef FUSER_LIB_JIT_VARIANTS_H
#define FUSER_LIB_JIT_VARIANTS_H

#include "fuser/Jit/Function.h"
#include "fuser/Runtime/Saved.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace fuser {

struct FoundVariant {
  std::shared_ptr<const LoadedVariant> loaded;
  CompiledKernel description;
};

/// Schedules a copy of `segment` for `symbols`, which are as in
/// `Variant::sizes`. Compiles that unless a cache has it.
Result<FoundVariant> findVariant(mlir::func::FuncOp segment,
                                 std::span<const int64_t> symbols,
                                 const CompileOptions &options);

/// The same for any device, with no cache and no loading. Without symbols it is
/// the general variant.
Result<SavedKernel> generateVariant(mlir::func::FuncOp segment,
                                    std::span<const int64_t> symbols,
                                    const DeviceInfo &target,
                                    const CompileOptions &options);

} // namespace fuser

#endif // FUSER_LIB_JIT_VARIANTS_H
