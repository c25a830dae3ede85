//===- Files.h - Writing a file in one step ---------------------*- C++ -*-===//

#ifndef FUSER_LIB_JIT_FILES_H
#define FUSER_LIB_JIT_FILES_H

#include "fuser/Runtime/Result.h"

#include <filesystem>

namespace fuser {

/// Readers see the old contents or all of the new, and an error keeps the old.
/// A process that is killed may leave another file beside it.
Status replaceFile(const std::filesystem::path &path, std::string_view bytes);

} // namespace fuser

#endif // FUSER_LIB_JIT_FILES_H
