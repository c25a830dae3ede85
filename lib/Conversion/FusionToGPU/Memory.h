//===- Memory.h - Loads and stores of memory --------------------*- C++ -*-===//

#ifndef FUSER_LIB_CONVERSION_FUSIONTOGPU_MEMORY_H
#define FUSER_LIB_CONVERSION_FUSIONTOGPU_MEMORY_H

#include "KernelBuilder.h"
#include "fuser/Schedule/IndexSpace.h"

namespace fuser::fusion {

/// The elements of a tensor that a thread's lanes touch at once.
struct Access {
  /// The element type, as tensors have it.
  mlir::Type type;
  Reg pointer;
  /// In elements, for each lane or for the first of a run.
  Reg offset;
  /// If above 1, the lanes are this many neighbours.
  int64_t run = 1;
  /// The lanes that take part; null for all.
  Reg mask;
  /// Whether a run is aligned as a vector.
  bool isAligned = true;

  /// Lanes that are masked off hold some valid value.
  Reg load() const;
  void store(Reg value) const;
  /// Not for a run.
  void addAtomically(Reg value) const;
};

/// A run that is on its way as the aligned vectors around it, whatever its mask
/// and its own alignment.
class Window {
public:
  /// The run starts `shift` elements past an aligned one, or is aligned if
  /// that is null. Elements of the tensor's `span` may be read even where no
  /// lane wants them.
  Window(KernelBuilder &builder, const Access &run, Reg shift, Bounds span);

  /// Waits for the vectors, and cuts the lanes out.
  Reg getLanes() const;

private:
  mlir::Type type;
  int64_t run;
  /// In bytes.
  Reg shift;
  Regs words;
};

/// Starts a copy of one aligned run of up to 16 bytes to shared memory. It
/// reads only the first `count` elements.
void copyAsync(KernelBuilder &builder, const Access &target,
               const Access &source, Reg count);
/// The same for a run that may pass the tensor's end. To compute-sanitizer a
/// partial copy reads its whole run, so that one goes element by element.
void copyExactly(KernelBuilder &builder, const Access &target,
                 const Access &source, Reg count);
/// Ends a group of copies.
void commitCopies(KernelBuilder &builder);
/// Waits for all of this thread's groups but the `pending` latest.
void awaitCopies(KernelBuilder &builder, int64_t pending);

} // namespace fuser::fusion

#endif // FUSER_LIB_CONVERSION_FUSIONTOGPU_MEMORY_H
