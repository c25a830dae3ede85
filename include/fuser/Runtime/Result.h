//===- Result.h - Errors as values ------------------------------*- C++ -*-===//

#ifndef FUSER_RUNTIME_RESULT_H
#define FUSER_RUNTIME_RESULT_H

#include <cstdint>
#include <sstream>
#include <stdexcept>
#include <string>
#include <utility>
#include <variant>

namespace fuser {

enum class ErrorKind : uint8_t {
  InvalidProgram,  ///< The IR or the graph is malformed.
  InvalidArgument, ///< The values of a call do not fit the program.
  IndexOutOfRange, ///< An earlier kernel met an index out of range.
  OutOfMemory,
  Device,   ///< The driver or the emulator reported a fault.
  Internal, ///< A fault in Fuser itself.
};

struct Error {
  ErrorKind kind;
  std::string message;
};

/// Makes an error whose message is `parts`, streamed one after another.
template <typename... Parts>
Error makeError(ErrorKind kind, const Parts &...parts) {
  std::ostringstream message;
  (message << ... << parts);
  return {kind, std::move(message).str()};
}

/// What `Result::value` throws when there is no value.
class Exception : public std::runtime_error {
public:
  explicit Exception(const Error &error)
      : std::runtime_error(error.message), errorKind(error.kind) {}
  ErrorKind kind() const { return errorKind; }

private:
  ErrorKind errorKind;
};

/// A `T`, or the error that prevented it.
template <typename T>
class [[nodiscard]] Result {
public:
  Result() = default;
  Result(Error error) : state(std::move(error)) {}
  template <std::convertible_to<T> U = T>
  Result(U &&value) : state(std::in_place_index<0>, std::forward<U>(value)) {}

  explicit operator bool() const { return state.index() == 0; }
  const Error &error() const { return std::get<1>(state); }

  T &operator*() { return std::get<0>(state); }
  const T &operator*() const { return std::get<0>(state); }
  T *operator->() { return &**this; }
  const T *operator->() const { return &**this; }

  /// The value, for callers who prefer an `Exception` to a check.
  T value() && {
    if (!*this)
      throw Exception(error());
    return std::move(**this);
  }

private:
  std::variant<T, Error> state;
};

/// Success, written `{}`, or an error.
using Status = Result<std::monostate>;

} // namespace fuser

/// Returns the error of `result`, if it has one, from the enclosing function.
#define FUSER_CHECK(result)                                                    \
  do {                                                                         \
    if (const auto &fuserChecked = (result); !fuserChecked)                    \
      return fuserChecked.error();                                             \
  } while (false)

#endif // FUSER_RUNTIME_RESULT_H
