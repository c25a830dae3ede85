//===- SizeTable.cpp - Size expressions as plain data ---------------------===//

#include "fuser/Runtime/SizeTable.h"

#include <algorithm>
#include <set>

namespace fuser {
namespace {

using Op = SizeTable::Op;

int64_t floorMod(int64_t lhs, int64_t rhs) {
  int64_t rest = rhs == 0 || rhs == -1 ? 0 : lhs % rhs;
  return rest != 0 && (rest < 0) != (rhs < 0) ? rest + rhs : rest;
}

/// The result of a binary node, unless it overflows.
std::optional<int64_t> apply(Op op, int64_t lhs, int64_t rhs) {
  using Wide = __int128;
  Wide result = 0;
  switch (op) {
  case Op::Add:
    result = Wide{lhs} + rhs;
    break;
  case Op::Mul:
    result = Wide{lhs} * rhs;
    break;
  case Op::FloorDiv:
    result = rhs == 0 ? 0 : (Wide{lhs} - floorMod(lhs, rhs)) / rhs;
    break;
  case Op::Mod:
    return floorMod(lhs, rhs);
  default:
    return op == Op::Min ? std::min(lhs, rhs) : std::max(lhs, rhs);
  }
  auto narrow = static_cast<int64_t>(result);
  return narrow == result ? std::optional(narrow) : std::nullopt;
}

} // namespace

SizeId SizeTable::add(Op op, int64_t lhs, int64_t rhs) {
  nodes.push_back({op, lhs, rhs});
  return nodes.size() - 1;
}

Status SizeTable::evaluate(std::span<const int64_t> symbols,
                           Dims &values) const {
  values.reserve(nodes.size());
  for (auto [op, lhs, rhs] : std::span(nodes).subspan(values.size())) {
    if (op == Op::Constant) {
      values.push_back(lhs);
    } else if (op == Op::Symbol) {
      if (lhs >= std::ssize(symbols))
        break;
      values.push_back(symbols[lhs]);
    } else if (auto result = apply(op, values[lhs], values[rhs])) {
      values.push_back(*result);
    } else {
      return makeError(ErrorKind::InvalidArgument, "a size computed from ",
                       values[lhs], " and ", values[rhs], " overflows 64 bits");
    }
  }
  return {};
}

Dims SizeTable::symbolsOf(SizeId size) const {
  std::set<int64_t> symbols, pending{size};
  // Taking the last node first visits each once.
  while (!pending.empty()) {
    auto [op, lhs, rhs] = nodes[pending.extract(--pending.end()).value()];
    if (op == Op::Symbol)
      symbols.insert(lhs);
    else if (op != Op::Constant)
      pending.insert({lhs, rhs});
  }
  return {symbols.begin(), symbols.end()};
}

} // namespace fuser
