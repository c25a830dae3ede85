//===- CompileGpuModule.cpp - Compile a kernel from its text --------------===//

#include "fuser/Support/DiagnosticCapture.h"
#include "fuser/Target/PTX/KernelImage.h"
#include "fuser/Target/PTX/Passes.h"

#include "mlir/Parser/Parser.h"
#include "mlir/Pass/PassManager.h"

fuser::Result<fuser::KernelImage>
fuser::compileGpuModule(std::string_view text, const DeviceInfo &device) {
  mlir::DialectRegistry registry;
  registerTargetDialects(registry);
  mlir::MLIRContext context(registry, mlir::MLIRContext::Threading::DISABLED);
  DiagnosticCapture diagnostics(&context);

  mlir::PassManager passes(&context);
  buildGpuToNvvmPipeline(passes, device.computeCapability);
  // The parser needs its text to end in a null character.
  auto module =
      mlir::parseSourceString<mlir::ModuleOp>(std::string(text), &context);
  if (!module || failed(passes.run(*module)))
    return diagnostics.toError(ErrorKind::InvalidProgram);
  return emitKernelImage(*module, device);
}
