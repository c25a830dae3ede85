//===- Interpreter.h - Evaluates Fusion ops on the host ---------*- C++ -*-===//
//
// The oracle that compiled programs are compared with. Jit/Check.h offers these
// functions without MLIR's types, and documents their arguments.
//
//===----------------------------------------------------------------------===//

#ifndef FUSER_REFERENCE_INTERPRETER_H
#define FUSER_REFERENCE_INTERPRETER_H

#include "fuser/Reference/Random.h"
#include "fuser/Runtime/Signature.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"

namespace fuser::reference {

// Each `func` must have passed `fusion::verifyProgram`.

std::vector<Port> describeArguments(mlir::func::FuncOp func);

Result<Values> interpret(mlir::func::FuncOp func, const Values &arguments,
                         Device &device, const ExternalFunctions &externals,
                         Status *indexFault);

Result<Values> randomArguments(mlir::func::FuncOp func, Device &device,
                               const RandomArguments &options);

/// Arguments alone, at addresses that hold no memory.
Result<Values>
placeholderArguments(mlir::func::FuncOp func, Device &device,
                     const std::map<std::string, int64_t> &sizes);

} // namespace fuser::reference

#endif // FUSER_REFERENCE_INTERPRETER_H
