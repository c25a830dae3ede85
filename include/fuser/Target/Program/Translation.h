//===- Translation.h - From IR to the runtime's plain data ------*- C++ -*-===//

#ifndef FUSER_TARGET_PROGRAM_TRANSLATION_H
#define FUSER_TARGET_PROGRAM_TRANSLATION_H

#include "fuser/Runtime/Program.h"
#include "fuser/Runtime/Variant.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace fuser {

/// Takes a host function that has passed `--hostir-verify-lifetimes`.
Result<Program> translateToProgram(mlir::func::FuncOp host);

/// Reads how to launch the kernel in a module that `--convert-fusion-to-gpu`
/// has left, for launches of that many operands.
Result<Variant> translateToVariant(mlir::ModuleOp module, unsigned operands);

/// The port for a tensor, a buffer or a scalar.
Port makePort(std::string name, mlir::Type type);
/// For the results of a call or a suspension, in either dialect.
std::vector<Port> makeResultPorts(mlir::Operation *external);
/// A `NameLoc` on the argument adds its name to the port's.
Port makeArgumentPort(mlir::func::FuncOp function, unsigned position);

} // namespace fuser

#endif // FUSER_TARGET_PROGRAM_TRANSLATION_H
