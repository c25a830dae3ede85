//===- Fuser.h - The C++ API ------------------------------------*- C++ -*-===//
//
// Everything that a user needs. No header here includes LLVM or MLIR.
//
//===----------------------------------------------------------------------===//

#ifndef FUSER_FUSER_H
#define FUSER_FUSER_H

// IWYU pragma: begin_exports
#include "fuser/Builder/Composites.h"
#include "fuser/Builder/Gradients.h"
#include "fuser/Jit/Check.h"
#include "fuser/Jit/Function.h"
#include "fuser/Runtime/SavedFunction.h"
#include "fuser/Runtime/Stats.h"
#include "fuser/Runtime/Trace.h"
#include "fuser/Runtime/Value.h"
#include "fuser/Target/Emulator/Emulator.h"
// IWYU pragma: end_exports

#endif // FUSER_FUSER_H
