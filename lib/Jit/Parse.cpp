//===- Parse.cpp - Functions from IR text ---------------------------------===//

#include "fuser/Jit/Context.h"
#include "fuser/Support/DiagnosticCapture.h"
#include "fuser/Support/Text.h"

#include "mlir/Parser/Parser.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/SourceMgr.h"

using namespace mlir;

namespace fuser {
namespace {

/// The position of the last character of the comment or string at `start`.
size_t skipText(StringRef text, size_t start) {
  if (text[start] == '/')
    return std::min(text.find_first_of("\r\n", start), text.size());
  size_t end = start + 1;
  while (end < text.size() && text[end] != '"')
    end += text[end] == '\\' ? 2 : 1;
  return end;
}

/// MLIR's parser recurses at each bracket, and would overflow the stack.
Status checkNesting(StringRef text, std::string_view sourceName) {
  constexpr int maxDepth = 128;
  int depth = 0;
  for (size_t i = 0; i < text.size(); ++i) {
    StringRef rest = text.substr(i);
    if (rest.starts_with("//") || rest.starts_with("\""))
      i = skipText(text, i);
    else if (rest.starts_with("->"))
      ++i;
    else if (StringRef(")]}>").contains(text[i]))
      depth = std::max(depth - 1, 0);
    else if (StringRef("([{<").contains(text[i]) && ++depth > maxDepth)
      return makeError(ErrorKind::InvalidProgram, sourceName, ":",
                       text.take_front(i).count('\n') + 1,
                       ": brackets may nest at most ", maxDepth,
                       " levels deep");
  }
  return {};
}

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
  StringRef text = dropByteOrderMark(ir);
  FUSER_CHECK(checkNesting(text, sourceName));
  llvm::SourceMgr sources;
  sources.AddNewSourceBuffer(
      llvm::MemoryBuffer::getMemBufferCopy(text, sourceName), SMLoc());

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
