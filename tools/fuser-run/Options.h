//===- Options.h - The command line of fuser-run ----------------*- C++ -*-===//

#ifndef FUSER_TOOLS_RUN_OPTIONS_H
#define FUSER_TOOLS_RUN_OPTIONS_H

#include "fuser/Jit/Check.h"

#include <charconv>

namespace fuser {

struct RunOptions {
  std::string file;
  std::vector<std::string> inputs;
  CompileOptions compile;
  CallOptions call;
  RandomArguments random;
  std::string saveFolder, exportFile, pictureFile;
  std::optional<Tolerance> tolerance;
  bool check = false;
  bool time = false;
  bool explain = false;
  bool profile = false;
  bool needs = false;
  bool printKernels = false;
  bool printCache = false;
  bool printPtx = false;
  bool help = false;
};

extern const char *const usage;

Result<RunOptions> parseOptions(int argc, char **argv);

/// Reads all of `text`. Messages call it `what`.
template <typename T>
Result<T> parseNumber(std::string_view text, std::string_view what) {
  T number{};
  auto [end, error] =
      std::from_chars(text.data(), text.data() + text.size(), number);
  if (error == std::errc() && end == text.data() + text.size())
    return number;
  return makeError(ErrorKind::InvalidArgument, what, ": expected ",
                   std::is_integral_v<T> ? "an integer" : "a number", ", got '",
                   text, "'");
}

} // namespace fuser

#endif // FUSER_TOOLS_RUN_OPTIONS_H
