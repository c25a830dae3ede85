//===- Parse.cpp - Functions from IR text ---------------------------------===//

#include "Text.h"
#include "fuser/Jit/Context.h"
#include "fuser/Support/DiagnosticCapture.h"

#include "mlir/Parser/Parser.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/SourceMgr.h"

using namespace mlir;

namespace fuser {
namespace {

/// The parser forgets that an argument was called `%weight`, but its location
/// still points there. Errors about arguments use the name.
void nameArgument(BlockArgument argument, llvm::SourceMgr &sources) {
  auto loc = dyn_cast<FileLineColLoc>(argument.getLoc());
  const llvm::MemoryBuffer &buffer =
      *sources.getMemoryBuffer(sources.getMainFileID());
  if (!loc || loc.getFilename() != buffer.getBufferIdentifier())
    return;
  SMLoc start = sources.FindLocForLineAndColumn(sources.getMainFileID(),
                                                loc.getLine(), loc.getColumn());
  if (!start.isValid() || *start.getPointer() != '%')
    return;
  StringRef name =
      buffer.getBuffer()
          .drop_front(start.getPointer() + 1 - buffer.getBufferStart())
          .take_while([](char c) {
            return llvm::isAlnum(c) || StringRef("_.$-").contains(c);
          });
  if (name != "arg" + std::to_string(argument.getArgNumber()))
    argument.setLoc(NameLoc::get(StringAttr::get(loc.getContext(), name), loc));
}

} // namespace

Result<Function> Function::fromText(std::string_view ir, CompileOptions options,
                                    std::string_view sourceName) {
  Result<std::string_view> text = prepareText(ir, sourceName);
  FUSER_CHECK(text);
  llvm::SourceMgr sources;
  sources.AddNewSourceBuffer(
      llvm::MemoryBuffer::getMemBufferCopy(*text, sourceName), SMLoc());

  DiagnosticCapture diagnostics(&jitContext());
  auto module = parseSourceFile<ModuleOp>(
      sources, ParserConfig(&jitContext(), /*verifyAfterParse=*/false));
  if (!module)
    return diagnostics.toError(ErrorKind::InvalidProgram);
  for (auto function : module->getOps<func::FuncOp>())
    if (function->getNumRegions() == 1)
      for (BlockArgument argument : function.getArguments())
        nameArgument(argument, sources);
  return makeFunction(std::move(module), std::move(options));
}

Result<Function> Function::fromFile(const std::filesystem::path &path,
                                    CompileOptions options) {
  auto file = llvm::MemoryBuffer::getFile(path.string());
  if (!file)
    return makeError(ErrorKind::InvalidArgument, "cannot read '", path.string(),
                     "': ", file.getError().message());
  return fromText((*file)->getBuffer(), std::move(options), path.string());
}

} // namespace fuser
