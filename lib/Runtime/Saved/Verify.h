//===- Verify.h - Check the references in decoded data ----------*- C++ -*-===//

#ifndef FUSER_LIB_RUNTIME_SAVED_VERIFY_H
#define FUSER_LIB_RUNTIME_SAVED_VERIFY_H

#include "fuser/Runtime/Saved.h"

namespace fuser {

/// Whether every number names something that exists by the time it is used.
/// That keeps the runtime within its tables; it cannot vouch for the code of a
/// kernel.
bool isConsistent(const SavedKernel &kernel);
bool isConsistent(const Bundle &bundle);

} // namespace fuser

#endif // FUSER_LIB_RUNTIME_SAVED_VERIFY_H
