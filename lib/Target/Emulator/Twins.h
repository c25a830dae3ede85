//===- Twins.h - Host versions of GPU instructions --------------*- C++ -*-===//

#ifndef FUSER_LIB_TARGET_EMULATOR_TWINS_H
#define FUSER_LIB_TARGET_EMULATOR_TWINS_H

#include <cstdint>
#include <span>
#include <string_view>

namespace fuser::emulator {

/// A host function that stands in for `name`, and takes the same operands.
/// Where there are two results, it returns a `Pair`.
struct Twin {
  template <typename Function>
  Twin(std::string_view name, Function function)
      : name(name), address(reinterpret_cast<uintptr_t>(+function)) {}

  std::string_view name;
  uintptr_t address;
};

/// Named without their `llvm.nvvm.`.
std::span<const Twin> intrinsicTwins();

/// For libdevice's inline PTX, each named by a fragment that only it has.
std::span<const Twin> assemblyTwins();

/// The conversions of f16 and bf16 that the host's backend calls by name, and
/// that not every system's runtime library has.
std::span<const Twin> conversionRoutines();

} // namespace fuser::emulator

#endif // FUSER_LIB_TARGET_EMULATOR_TWINS_H
