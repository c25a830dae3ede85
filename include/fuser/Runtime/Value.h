//===- Value.h - Arguments and results --------------------------*- C++ -*-===//

#ifndef FUSER_RUNTIME_VALUE_H
#define FUSER_RUNTIME_VALUE_H

#include "fuser/Runtime/Tensor.h"

#include <concepts>
#include <functional>

namespace fuser {

class Value;
using Values = std::vector<Value>;

/// A call that has stopped at a `fusion.suspend`, as a forward pass does until
/// its backward pass. It owns what the call has saved, on the device and on the
/// host, and frees that with its last copy.
class Ticket {
public:
  struct State;
  explicit Ticket(std::shared_ptr<State> state) : state(std::move(state)) {}

  /// How many values `resume` takes.
  size_t size() const;
  /// The device bytes that it keeps, as its budget counts them: what the call
  /// has returned is among them. 0 once it is spent.
  size_t heldBytes() const;
  /// Goes on with the call, on its stream and within its budget, and returns as
  /// a call does. That spends the ticket, unless the values are refused. A
  /// tensor that is moved in is freed after its last use.
  Result<Values> resume(Values &&values) const;
  Result<Values> resume(const Values &values) const;

private:
  std::shared_ptr<State> state;
};

/// Nothing, a tensor, a bool, an int64, a double, a ticket or a list of values.
class Value {
public:
  Value() = default;
  Value(Tensor tensor) : state(std::move(tensor)) {}
  Value(Ticket ticket) : state(std::move(ticket)) {}
  Value(std::same_as<bool> auto flag) : state(flag) {}
  template <std::integral T>
    requires(!std::same_as<T, bool>)
  Value(T integer) : state(static_cast<int64_t>(integer)) {}
  Value(std::floating_point auto real) : state(static_cast<double>(real)) {}

  /// A list among a call's arguments stands for its elements, in order.
  static Value list(Values elements) {
    Value result;
    result.state = std::move(elements);
    return result;
  }

  bool isNone() const { return state.index() == 0; }

  /// The `Tensor`, `bool`, `int64_t`, `double`, `Ticket` or `Values` held, or
  /// null.
  template <typename T>
  const T *getIf() const {
    return std::get_if<T>(&state);
  }

  /// As `getIf`, but throws `std::bad_variant_access` for another type.
  template <typename T>
  const T &get() const {
    return std::get<T>(state);
  }
  const Tensor &tensor() const { return get<Tensor>(); }

  /// Describes the value for a message: `a bf16 tensor of sizes [2, 3]`.
  std::string describe() const;

private:
  std::variant<std::monostate, Tensor, bool, int64_t, double, Ticket, Values>
      state;
};

/// Makes a list, moving from temporaries where braces would copy them.
template <std::convertible_to<Value>... Ts>
Values makeValues(Ts &&...values) {
  Values list;
  list.reserve(sizeof...(values));
  (list.emplace_back(std::forward<Ts>(values)), ...);
  return list;
}

/// Replaces each list by its elements, at any depth.
Values flatten(const Values &values);
void flattenInPlace(Values &values);

/// What a registered function needs in order to join the running call.
struct CallContext {
  Device &device;
  Allocator &allocator;
  Stream stream;
};

/// The implementation of a `fusion.call`. It returns one value for each result
/// of the op, in memory of its own, and leaves its arguments unchanged.
using ExternalFunction = std::function<Result<Values>(
    std::span<const Value> arguments, const CallContext &context)>;
using ExternalFunctions = std::unordered_map<std::string, ExternalFunction>;

} // namespace fuser

#endif // FUSER_RUNTIME_VALUE_H
