//===- Emulator.h - A device that runs GPU kernels on the host --*- C++ -*-===//

#ifndef FUSER_TARGET_EMULATOR_EMULATOR_H
#define FUSER_TARGET_EMULATOR_EMULATOR_H

#include "fuser/Runtime/Device.h"

namespace fuser {

/// Runs the LLVM IR that would become PTX, and reports what a GPU hides: an
/// access that is out of bounds or misaligned, and threads that diverge at a
/// barrier or a shuffle.
///
/// Its memory is host memory, filled with 0xFF bytes (NaN, or -1) when fresh
/// and when freed. Work is done when the call that queues it returns, except
/// for copies over its `Link`, which run only when something waits for them.
Device &emulatorDevice();

/// Picks the order in which later launches run their blocks and threads, and
/// the copies that are not delayed. A program without races gives the same
/// result for every seed.
void setEmulatorSeed(uint64_t seed);

} // namespace fuser

#endif // FUSER_TARGET_EMULATOR_EMULATOR_H
