//===- Check.h - Comparing a function with the interpreter ------*- C++ -*-===//
//
//   Values arguments = randomArguments(norm, {{{"n", 8}, {"d", 64}}}).value();
//   double error = check(norm, arguments).value();
//
//===----------------------------------------------------------------------===//

#ifndef FUSER_JIT_CHECK_H
#define FUSER_JIT_CHECK_H

#include "fuser/Jit/Function.h"
#include "fuser/Reference/Compare.h"
#include "fuser/Reference/Random.h"
#include "fuser/Runtime/Signature.h"

namespace fuser {

// For a function that suspends, these take the arguments followed by the values
// that resume it. They return what it hands out followed by its results.

/// Calls the function, and resumes each ticket at once.
Result<Values> callThrough(const Function &function, const Values &arguments,
                           const CallOptions &options = {});

/// Evaluates the function's ops one by one on the host, before any pass. Sums
/// accumulate in extended precision, and `approx` is ignored.
///
/// The results are new row-major tensors on the function's device, and no
/// argument is updated. An index out of range is an error, unless `indexFault`
/// is there to receive that error while evaluation goes on.
Result<Values> interpret(const Function &function, const Values &arguments,
                         Status *indexFault = nullptr);

/// Interprets the function, calls it, and compares the two lists of results.
Result<double> check(const Function &function, const Values &arguments,
                     const std::optional<Tolerance> &tolerance = {});

/// The name, type and rank of each argument.
std::vector<Port> describeArguments(const Function &function);

/// Makes arguments as by `randomTensor`, in the layouts that the function
/// states. Integers stay below each size that the function indexes into, and an
/// f64 scalar is uniform in [0, 1).
Result<Values> randomArguments(const Function &function,
                               const RandomArguments &options);

} // namespace fuser

#endif // FUSER_JIT_CHECK_H
