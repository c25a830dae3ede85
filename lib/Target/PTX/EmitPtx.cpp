//===- EmitPtx.cpp - Replace lowered GPU modules with their PTX -----------===//

#include "fuser/Target/PTX/KernelImage.h"
#include "fuser/Target/PTX/Passes.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "llvm/Support/FileSystem.h"

using namespace mlir;

namespace fuser {
#define GEN_PASS_DEF_EMITPTXPASS
#include "fuser/Target/PTX/Passes.h.inc"

namespace {

llvm::Error writeFile(const std::string &folder, StringRef symbol,
                      StringRef ptx) {
  if (std::error_code error = llvm::sys::fs::create_directories(folder))
    return llvm::createFileError(folder, error);
  return llvm::writeToOutput(folder + "/" + toIdentifier(symbol) + ".ptx",
                             [&](raw_ostream &stream) {
                               stream << ptx;
                               return llvm::Error::success();
                             });
}

struct EmitPtxPass final : impl::EmitPtxPassBase<EmitPtxPass> {
  using Base::Base;

  void runOnOperation() override {
    for (auto module :
         llvm::make_early_inc_range(getOperation().getOps<gpu::GPUModuleOp>()))
      if (failed(replaceWithBinary(module)))
        return signalPassFailure();
  }

  LogicalResult replaceWithBinary(gpu::GPUModuleOp module) {
    Result<KernelImage> image =
        emitGpuModule(module, {.computeCapability = computeCapability});
    if (!image)
      return module.emitError(image.error().message);
    if (!output.empty())
      if (llvm::Error error = writeFile(output, module.getName(), image->code))
        return module.emitError(llvm::toString(std::move(error)));

    IRRewriter rewriter(module);
    auto object = gpu::ObjectAttr::get(
        &getContext(), getChipAttr(&getContext(), computeCapability),
        gpu::CompilationTarget::Assembly, rewriter.getStringAttr(image->code),
        /*properties=*/nullptr, /*kernels=*/nullptr);
    rewriter.replaceOpWithNewOp<gpu::BinaryOp>(module, module.getName(),
                                               /*offloadingHandler=*/nullptr,
                                               rewriter.getArrayAttr(object));
    return success();
  }
};

} // namespace
} // namespace fuser
