//===- Value.cpp - Arguments and results ----------------------------------===//

#include "fuser/Runtime/Value.h"

#include <algorithm>

namespace fuser {

std::string Value::describe() const {
  std::ostringstream text;
  if (const auto *tensor = getIf<Tensor>()) {
    // The names of types are read out letter by letter: an f32, an i8, a ui8.
    std::string_view type = nameOf(tensor->dtype());
    text << (type[0] == 'f' || type[0] == 'i' ? "an " : "a ") << type
         << " tensor of sizes " << toString(tensor->sizes());
  } else if (const auto *flag = getIf<bool>()) {
    text << "the bool " << std::boolalpha << *flag;
  } else if (const auto *integer = getIf<int64_t>()) {
    text << "the integer " << *integer;
  } else if (const auto *real = getIf<double>()) {
    text << "the float " << *real;
  } else if (getIf<Ticket>()) {
    text << "a ticket";
  } else if (const auto *elements = getIf<Values>()) {
    text << "a list of length " << elements->size();
  } else {
    text << "nothing";
  }
  return std::move(text).str();
}

Values flatten(const Values &values) {
  Values flat;
  for (const Value &value : values)
    if (const auto *list = value.getIf<Values>())
      std::ranges::move(flatten(*list), std::back_inserter(flat));
    else
      flat.push_back(value);
  return flat;
}

void flattenInPlace(Values &values) {
  if (std::ranges::any_of(values, &Value::getIf<Values>))
    values = flatten(values);
}

} // namespace fuser
