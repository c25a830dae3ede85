//===- Evaluate.h - The arithmetic of the Fusion ops ------------*- C++ -*-===//

#ifndef FUSER_LIB_REFERENCE_EVALUATE_H
#define FUSER_LIB_REFERENCE_EVALUATE_H

#include "Array.h"
#include "fuser/Dialect/Fusion/IR/FusionAttrs.h"

namespace fuser::reference {

/// Operands that the function does not take are ignored.
Element evaluateMath(fusion::MathFunction function, DType dtype, Element a,
                     Element b = {}, Element c = {});
bool evaluatePredicate(fusion::Predicate predicate, DType dtype, Element a,
                       Element b);

/// These fill `result`, which has the op's type.
void evaluateReduce(fusion::ReduceKind kind, const Array &input,
                    llvm::ArrayRef<int64_t> dims, Array &result);
void evaluateCumsum(const Array &input, int64_t dim, Array &result);
void evaluateMatmul(const Array &lhs, const Array &rhs, const Array *bias,
                    Array &result);
void evaluateRandom(fusion::Distribution distribution, uint64_t seed,
                    uint64_t stream, Array &result);

} // namespace fuser::reference

#endif // FUSER_LIB_REFERENCE_EVALUATE_H
