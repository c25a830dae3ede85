//===- Entry.cpp - The hooks of libFuzzer ---------------------------------===//
//
//   fuser-fuzz --TARGET CORPUS [libFuzzer's options]
//
//===----------------------------------------------------------------------===//

#include "Targets.h"

#include <fstream>
#include <iostream>

using fuser::test::FuzzTarget;

static const FuzzTarget *chosen = nullptr;

/// libFuzzer ignores an option with two dashes. A new corpus gets the seeds.
extern "C" int LLVMFuzzerInitialize(int *argc, char ***argv) {
  setenv("FUSER_CACHE_SIZE", "0", 1);
  std::span<char *> words(*argv, *argc);
  for (const FuzzTarget &target : fuser::test::getFuzzTargets())
    if (words.size() >= 3 && words[1] == "--" + std::string(target.name))
      chosen = &target;
  if (!chosen) {
    std::cerr << "usage: fuser-fuzz --TARGET CORPUS [OPTION]...\n";
    std::exit(2);
  }
  if (std::filesystem::path corpus = words[2]; !exists(corpus)) {
    create_directories(corpus);
    size_t number = 0;
    for (const std::string &seed : chosen->makeSeeds())
      std::ofstream(corpus / std::to_string(number++)) << seed;
  }
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const char *data, size_t size) {
  if (fuser::Result<bool> outcome = chosen->run({data, size}); !outcome) {
    std::cerr << outcome.error().message << '\n';
    std::abort();
  }
  return 0;
}
