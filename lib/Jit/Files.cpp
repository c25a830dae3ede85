//===- Files.cpp - Writing a file in one step -----------------------------===//

#include "Files.h"

#include <fstream>
#include <random>

namespace fs = std::filesystem;

namespace fuser {

// LLVM's temporary files would install signal handlers, and its streams abort
// on errors.
Status replaceFile(const fs::path &path, std::string_view bytes) {
  auto refuse = [&](const std::string &cause) {
    return makeError(ErrorKind::InvalidArgument, "cannot write ", path, ": ",
                     cause);
  };
  std::error_code failure;
  fs::path target = fs::weakly_canonical(path, failure);
  if (failure)
    return refuse(failure.message());
  if (fs::exists(target, failure) && !fs::is_regular_file(target, failure))
    return refuse("it is not a regular file");

  fs::path draft = target;
  draft += "." + std::to_string(std::random_device()());
  std::ofstream file(draft, std::ios::binary);
  file << bytes;
  file.close();
  failure.assign(errno, std::generic_category());
  if (file)
    fs::rename(draft, target, failure);
  if (file && !failure)
    return {};
  std::string cause = failure.message();
  fs::remove(draft, failure);
  return refuse(cause);
}

} // namespace fuser
