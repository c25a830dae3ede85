//===- OptMain.cpp - The body of fuser-opt --------------------------------===//

#include "fuser/Jit/OptMain.h"

#include "Text.h"
#include "fuser/Jit/Context.h"
#include "fuser/Jit/Pipeline.h"

#include "mlir/Support/FileUtilities.h"
#include "mlir/Tools/mlir-opt/MlirOptMain.h"
#include "llvm/Support/InitLLVM.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/ToolOutputFile.h"

using namespace mlir;

namespace fuser {

/// As MLIR's own main, but it reads text as the JIT does.
static LogicalResult runOnFile(int argc, char **argv, StringRef inputName,
                               StringRef outputName,
                               DialectRegistry &registry) {
  auto config = MlirOptMainConfig::createFromCLOptions();
  if (config.shouldShowDialects() || config.shouldListPasses())
    return MlirOptMain(argc, argv, inputName, outputName, registry);

  llvm::InitLLVM init(argc, argv);
  std::string error;
  auto input = openInputFile(inputName, &error);
  auto output = input ? openOutputFile(outputName, &error) : nullptr;
  if (!output) {
    llvm::errs() << error << '\n';
    return failure();
  }
  StringRef name = input->getBufferIdentifier();
  Result<std::string_view> prepared = prepareText(input->getBuffer(), name);
  if (!prepared) {
    llvm::errs() << prepared.error().message << '\n';
    return failure();
  }
  auto text = llvm::MemoryBuffer::getMemBuffer(*prepared, name);
  if (failed(MlirOptMain(output->os(), std::move(text), registry, config)))
    return failure();
  output->keep();
  return success();
}

int optMain(int argc, char **argv) {
  DialectRegistry registry;
  registerDialects(registry);
  registerPasses();
  auto [input, output] =
      registerAndParseCLIOptions(argc, argv, "Fuser's pass driver\n", registry);
  return asMainReturnCode(runOnFile(argc, argv, input, output, registry));
}

} // namespace fuser
