//===- Casters.h - Numbers as sizes and as operands -------------*- C++ -*-===//

#ifndef FUSER_PYTHON_BINDINGS_CASTERS_H
#define FUSER_PYTHON_BINDINGS_CASTERS_H

#include "Bindings.h"
#include "fuser/Fuser.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

// NOLINTBEGIN(readability-identifier-naming): nanobind fixes these names.
namespace nanobind::detail {

/// Takes an instance of the bound class, or else a `T` made of one of `Others`.
template <typename T, typename... Others>
struct ConvertingCaster : type_caster_base<T> {
  bool from_python(handle source, uint32_t flags,
                   cleanup_list *cleanup) noexcept {
    if (!source.is_none() &&
        type_caster_base<T>::from_python(source, flags, cleanup)) {
      value = type_caster_base<T>::operator T &();
      return true;
    }
    return (convert<Others>(source, flags, cleanup) || ...);
  }

  template <typename Other>
  bool convert(handle source, uint32_t flags, cleanup_list *cleanup) {
    // Anything with `__float__` would convert, tensors included.
    if (std::is_arithmetic_v<Other> && !PyLong_Check(source.ptr()) &&
        !PyFloat_Check(source.ptr()))
      return false;
    if (std::is_floating_point_v<Other> && !PyFloat_Check(source.ptr()))
      return false;
    make_caster<Other> caster;
    if (!caster.from_python(source, flags, cleanup))
      return false;
    value = T(caster.operator cast_t<Other>());
    return true;
  }

  template <typename U>
  bool can_cast() const noexcept {
    return true;
  }
  operator T *() { return &*value; }
  operator T &() { return *value; }
  operator T &&() { return std::move(*value); }

  std::optional<T> value;
};

/// A size that is constant is an `int` in Python.
template <>
struct type_caster<fuser::Extent> : ConvertingCaster<fuser::Extent, int64_t> {
  static constexpr auto Name =
      const_name<fuser::Extent>() + const_name(" | int");

  static handle from_cpp(fuser::Extent size, rv_policy,
                         cleanup_list *cleanup) noexcept {
    if (std::optional<int64_t> constant = size.constant())
      return PyLong_FromLongLong(*constant);
    return type_caster_base::from_cpp(size, rv_policy::copy, cleanup);
  }
};

/// An operand that is left out is `None`.
template <>
struct type_caster<fuser::Expr>
    : ConvertingCaster<fuser::Expr, bool, int64_t, double, fuser::Extent> {
  static constexpr auto Name = io_name(
      "fuser._core.Expr | fuser._core.Extent | float", "fuser._core.Expr");

  bool from_python(handle source, uint32_t flags,
                   cleanup_list *cleanup) noexcept {
    value.emplace();
    return source.is_none() ||
           ConvertingCaster::from_python(source, flags, cleanup);
  }
};

} // namespace nanobind::detail
// NOLINTEND(readability-identifier-naming)

namespace fuser::python {

/// Raises the error that the op which made `result` has left in its graph.
inline Expr check(Expr result) {
  result.graph().takeError().value();
  return result;
}

/// Wraps an op, so that its error is raised at the line that applied it.
template <typename... Parameters>
auto checked(Expr (*op)(Parameters...)) {
  return [op](Parameters... parameters) { return check(op(parameters...)); };
}

/// Python's `x[key]`, for integers, slices, `None`, `...` and tensors.
Expr subscript(const Expr &x, nb::handle key);

} // namespace fuser::python

#endif // FUSER_PYTHON_BINDINGS_CASTERS_H
