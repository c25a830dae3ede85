//===- DeviceInfo.h - What the compiler knows of a device -------*- C++ -*-===//

#ifndef FUSER_RUNTIME_DEVICEINFO_H
#define FUSER_RUNTIME_DEVICEINFO_H

#include <cstdint>
#include <string>

namespace fuser {

/// The form of code that a device loads.
enum class CodeFormat : uint8_t { PTX, Bitcode };

/// The defaults describe an H100, which the emulator also imitates.
struct DeviceInfo {
  /// How messages name the device: `cuda:0` or `emulator`.
  std::string name;
  /// The hardware, such as `NVIDIA H100 80GB HBM3`.
  std::string model;
  /// The N of `cuda:N`.
  int ordinal = 0;
  CodeFormat format = CodeFormat::PTX;
  /// 90 for sm_90.
  int computeCapability = 90;
  int multiprocessors = 132;
  /// The most shared memory that a block can have.
  int sharedBytes = 227 << 10;
  /// The most blocks in a cluster; 1 before sm_90.
  int maxCluster = 16;
  /// Whether launches must list the memory that they may touch.
  bool checksAccesses = false;
  /// The version of what assembles its code; 0 if nothing does.
  int assembler = 0;
};

} // namespace fuser

#endif // FUSER_RUNTIME_DEVICEINFO_H
