//===- Text.h - IR text as editors save it ----------------------*- C++ -*-===//

#ifndef FUSER_SUPPORT_TEXT_H
#define FUSER_SUPPORT_TEXT_H

#include "llvm/ADT/StringRef.h"

namespace fuser {

/// MLIR's lexer rejects the mark that some editors put before UTF-8.
inline llvm::StringRef dropByteOrderMark(llvm::StringRef text) {
  text.consume_front("\xEF\xBB\xBF");
  return text;
}

} // namespace fuser

#endif // FUSER_SUPPORT_TEXT_H
