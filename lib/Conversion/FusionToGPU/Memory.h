//===- Memory.h - Loads and stores of global memory -------------*- C++ -*-===//

#ifndef FUSER_LIB_CONVERSION_FUSIONTOGPU_MEMORY_H
#define FUSER_LIB_CONVERSION_FUSIONTOGPU_MEMORY_H

#include "Reg.h"

namespace fuser::fusion {

/// The elements of a tensor that a thread's lanes touch at once.
struct Access {
  /// The element type, as tensors have it.
  mlir::Type type;
  Reg pointer;
  /// In elements, for each lane or for the first of a run.
  Reg offset;
  /// If above 1, the lanes are this many neighbours, aligned as a vector.
  int64_t run = 1;
  /// The lanes that take part; null for all.
  Reg mask;

  /// Lanes that are masked off hold some valid value.
  Reg load() const;
  void store(Reg value) const;
  /// Not for a run.
  void addAtomically(Reg value) const;
};

} // namespace fuser::fusion

#endif // FUSER_LIB_CONVERSION_FUSIONTOGPU_MEMORY_H
