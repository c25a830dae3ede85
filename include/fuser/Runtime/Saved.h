//===- Saved.h - Compiled code as bytes -------------------------*- C++ -*-===//

#ifndef FUSER_RUNTIME_SAVED_H
#define FUSER_RUNTIME_SAVED_H

#include "fuser/Runtime/Program.h"
#include "fuser/Runtime/Variant.h"

namespace fuser {

/// The version of the files that this library writes. It reads no later one.
constexpr uint32_t formatVersion = 1;

struct SavedKernel {
  Variant variant;
  KernelImage image;
};

struct SavedProgram {
  Program program;
  /// For each segment. A launch takes the first whose guards hold.
  std::vector<std::vector<SavedKernel>> variants;
};

/// All that a function needs to run without the compiler.
struct Bundle {
  /// Its code's format, and the least that a device must offer.
  DeviceInfo target;
  SavedProgram main;
  /// For each argument, the dense order to which one with other strides is
  /// copied. Nothing for a scalar, or where the signature states the layout.
  std::vector<std::optional<Dims>> orders;
  bool allowTF32 = false;
  /// Each copies its first argument to its second, whatever their strides.
  /// There is one for each element type, with the highest rank in that type.
  std::vector<SavedProgram> copiers;
};

std::string encode(const SavedKernel &kernel);
std::string encode(const Bundle &bundle);

/// These refuse bytes that are truncated, damaged or of a later version.
Result<SavedKernel> decodeKernel(std::string_view bytes);
Result<Bundle> decodeBundle(std::string_view bytes);

} // namespace fuser

#endif // FUSER_RUNTIME_SAVED_H
