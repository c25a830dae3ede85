//===- Diagnosis.cpp - IR on disk, for finding faults ---------------------===//

#include "Diagnosis.h"

#include "DiskCache.h"
#include "Files.h"

#include "mlir/IR/AsmState.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/Path.h"
#include "llvm/Support/xxhash.h"

#include <atomic>
#include <unistd.h>

using namespace mlir;

namespace fuser {

static StringRef getSetting(const char *name) {
  const char *value = std::getenv(name);
  return value ? value : "";
}

Status readEnvironment(CompileOptions &options) {
  FUSER_CHECK(getCacheCapacity());
  StringRef verifies = getSetting("FUSER_VERIFY");
  options.verifyPasses |= !verifies.empty() && verifies != "0";

  std::filesystem::path folder = getSetting("FUSER_DUMP").str();
  if (folder.empty())
    return {};
  std::error_code failure;
  std::filesystem::create_directories(folder, failure);
  if (failure || access(folder.c_str(), W_OK) != 0)
    return makeError(ErrorKind::InvalidArgument, "FUSER_DUMP: cannot write to ",
                     folder, ": ",
                     failure ? failure.message() : std::strerror(errno));
  options.onStage = [folder, own = std::move(options.onStage)](
                        std::string_view pass, std::string_view ir) {
    static std::atomic<size_t> count;
    std::string name =
        llvm::formatv("{0}-{1,0+5}-{2}.mlir", getpid(), count++, pass);
    // A full disk is no reason to fail the call.
    (void)replaceFile(folder / name, ir);
    if (own)
      own(pass, ir);
  };
  return {};
}

Error addReproducer(Error error, ModuleOp input,
                    llvm::function_ref<void(OpPassManager &)> build) {
  OpPassManager passes(input->getName());
  build(passes);
  std::string pipeline, text;
  llvm::raw_string_ostream pipelineStream(pipeline), stream(text);
  passes.printAsTextualPipeline(pipelineStream);

  // As `mlir::makeReproducer`, whose output file would install signal handlers.
  AsmState state(input, OpPrintingFlags().enableDebugInfo());
  state.attachResourcePrinter("mlir_reproducer",
                              [&](Operation *, AsmResourceBuilder &builder) {
                                builder.buildString("pipeline", pipeline);
                                builder.buildBool("disable_threading", true);
                                builder.buildBool("verify_each", true);
                              });
  input->print(stream, state);

  // One file for each fault, however often it recurs. Only the user can read
  // it.
  llvm::SmallString<128> folder;
  if (!llvm::sys::path::cache_directory(folder))
    return error;
  llvm::sys::path::append(folder, "fuser", "reproducers");
  std::string path =
      llvm::formatv("{0}/{1:x-16}.mlir", folder, llvm::xxh3_64bits(text));
  if (!llvm::sys::fs::create_directories(folder, /*IgnoreExisting=*/true,
                                         llvm::sys::fs::owner_all) &&
      replaceFile(path, text))
    error.message += "\nto repeat this, run fuser-opt --run-reproducer " + path;
  return error;
}

} // namespace fuser
