//===- Signature.h - The values that a program accepts ----------*- C++ -*-===//

#ifndef FUSER_RUNTIME_SIGNATURE_H
#define FUSER_RUNTIME_SIGNATURE_H

#include "fuser/Runtime/Value.h"

namespace fuser {

/// Where a value enters a program: as an argument, or as the result of an
/// external function.
struct Port {
  /// For messages, such as `argument 1 (weight)`.
  std::string name;
  /// `Bool`, `I64` or `F64` for a scalar.
  DType dtype = DType::F32;
  /// Absent for a scalar.
  std::optional<size_t> rank;
  /// Whether the program stores into the caller's tensor.
  bool written = false;
  /// Whether the program owns the tensor, and may free it.
  bool donated = false;
  /// For messages: the sizes as the IR spells them, such as `[b, 4096]`.
  std::string spelling;
  /// The first argument with which this one may share memory.
  std::optional<size_t> overlaps;

  /// Checks all that does not involve a symbol. An integer may stand for a
  /// float.
  Status check(const Value &value, const Device &device) const;
};

/// Checks that there is one fitting value for each port. `what` names the
/// values for a message, such as `results from "f"`.
Status checkValues(std::span<const Port> ports, std::span<const Value> values,
                   const Device &device,
                   const std::function<std::string()> &what);
Status checkArguments(std::span<const Port> ports,
                      std::span<const Value> values, const Device &device,
                      std::string_view function);

} // namespace fuser

#endif // FUSER_RUNTIME_SIGNATURE_H
