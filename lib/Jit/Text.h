//===- Text.h - IR text, before MLIR's parser sees it -----------*- C++ -*-===//

#ifndef FUSER_LIB_JIT_TEXT_H
#define FUSER_LIB_JIT_TEXT_H

#include "fuser/Runtime/Result.h"

namespace fuser {

/// Drops a byte order mark, which the lexer rejects. Refuses text on which the
/// parser or the printer would overflow the stack, or never end.
Result<std::string_view> prepareText(std::string_view text,
                                     std::string_view sourceName);

} // namespace fuser

#endif // FUSER_LIB_JIT_TEXT_H
