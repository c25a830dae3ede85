//===- Targets.h - The parsers, as functions of any bytes -------*- C++ -*-===//

#ifndef FUSER_TEST_FUZZ_TARGETS_H
#define FUSER_TEST_FUZZ_TARGETS_H

#include "fuser/Fuser.h"

namespace fuser::test {

struct FuzzTarget {
  std::string_view name;
  /// Whether the input was accepted. A fault in Fuser is an error.
  Result<bool> (*run)(std::string_view input);
  /// Inputs to start from.
  std::vector<std::string> (*makeSeeds)();
};

std::span<const FuzzTarget> getFuzzTargets();

/// The input is a file's payload, so that its checksum need not be guessed.
Result<bool> loadSavedProgram(std::string_view payload);
std::vector<std::string> makeSavedPrograms();

/// A file in memory.
class ScratchFile {
public:
  explicit ScratchFile(std::string_view bytes = {});
  ScratchFile(const ScratchFile &) = delete;
  ~ScratchFile();

  std::string path() const;
  std::string read() const;

private:
  int descriptor;
};

/// The first random graphs.
std::vector<Function> makeFunctions(size_t count);

} // namespace fuser::test

#endif // FUSER_TEST_FUZZ_TARGETS_H
