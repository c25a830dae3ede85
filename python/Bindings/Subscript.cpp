//===- Subscript.cpp - Python's indexing syntax ---------------------------===//

#include "Casters.h"

#include <algorithm>

namespace fuser::python {
namespace {

/// A negative constant counts from the end. Nothing is clamped, so that sizes
/// stay simple, and each call checks that the position lies inside.
Extent getPosition(nb::handle given, Extent size) {
  Extent position = 0;
  // NumPy takes a bool for a mask.
  if (PyBool_Check(given.ptr()) || !nb::try_cast(given, position))
    throw nb::type_error("expected an integer or a size as a position");
  return position.constant().value_or(0) < 0 ? position + size : position;
}

Expr applySlice(const Expr &x, int64_t dim, nb::handle range) {
  nb::object start = range.attr("start"), stop = range.attr("stop");
  auto step = nb::cast<std::optional<int64_t>>(range.attr("step")).value_or(1);
  if (step == 0 || step == INT64_MIN)
    throw nb::value_error("expected a nonzero step");
  Extent size = x.size(dim), first = step > 0 ? 0 : size - 1;
  Extent end = step > 0 ? size : -1;
  if (!start.is_none())
    first = getPosition(start, size);
  if (!stop.is_none())
    end = getPosition(stop, size);
  Extent length = step > 0 ? end - first : first - end;
  return slice(x, dim, first, (length + std::abs(step) - 1) / std::abs(step),
               step);
}

} // namespace

Expr subscript(const Expr &x, nb::handle key) {
  nb::tuple items = nb::isinstance<nb::tuple>(key) ? nb::borrow<nb::tuple>(key)
                                                   : nb::make_tuple(key);
  int64_t spare = x.rank();
  for (nb::handle item : items)
    spare -= !item.is_none() && !item.is(nb::ellipsis());
  if (spare < 0)
    throw nb::index_error("too many indices");

  Expr result = x;
  std::vector<Expr> indices;
  for (nb::handle item : items) {
    int64_t dim = std::ssize(indices);
    Shape shape = result.shape();
    if (item.is(nb::ellipsis())) {
      indices.resize(dim + std::exchange(spare, 0));
    } else if (item.is_none()) {
      shape.insert(shape.begin() + dim, 1);
      result = reshape(result, shape);
      indices.emplace_back();
    } else if (nb::isinstance<nb::slice>(item)) {
      result = applySlice(result, dim, item);
      indices.emplace_back();
    } else if (nb::isinstance(item, nb::type<Expr>())) {
      indices.push_back(nb::cast<Expr>(item));
    } else {
      result = slice(result, dim, getPosition(item, shape[dim]), 1);
      shape.erase(shape.begin() + dim);
      result = reshape(result, shape);
    }
    check(result);
  }
  return std::ranges::all_of(indices, &Expr::isNone)
             ? result
             : check(index(result, indices));
}

} // namespace fuser::python
