//===- Lanes.cpp - How values change across a vector ----------------------===//

#include "fuser/Schedule/Lanes.h"

#include "fuser/Schedule/Accesses.h"

using namespace mlir;

namespace fuser::fusion {

Lanes::Lanes(KernelGraph &graph, Guards &guards, Axis axis, int64_t width,
             Size phase)
    : graph(graph), guards(guards), axis(axis), width(width), phase(phase) {
  auto along = [&](Axis own) {
    return own == axis && width > 1 ? Pattern::Run : Pattern::Uniform;
  };
  patterns[graph.row.getAtom()] = along(Axis::Rows);
  for (const Columns &columns : graph.columns)
    patterns[columns.variable.getAtom()] = along(Axis::Columns);
}

Lanes::Lanes(KernelGraph &graph, Guards &guards, ScheduleAttr schedule)
    : Lanes(graph, guards, schedule.getInner(), schedule.getVector(),
            schedule.getPeel() ? findPhase(graph) : Size()) {}

bool Lanes::isUniform(Size index) {
  return classify(index) == Pattern::Uniform;
}

bool Lanes::hasUniformSign(Size index) {
  return isUniform(index) || isRun(index, width) || isRun(-index - 1, width);
}

bool Lanes::isRun(Size index, int64_t alignment) {
  return classify(index) == Pattern::Run && startsAtMultiple(index, alignment);
}

bool Lanes::isVectorAccess(const Node &access) {
  int64_t element = getByteWidth(access.type);
  int64_t bytes = std::min(width * element, maxAccessBytes);
  return isRun(access.index, bytes / element) &&
         guards.isMultiple(
             getAddressSymbol(access.type.getContext(), access.number), bytes);
}

Size Lanes::getMisalignment(const Node &load) {
  int64_t element = getByteWidth(load.type);
  int64_t factor = std::min(width, maxAccessBytes / element);
  if (load.kind != Node::Load || !fillsWords(load) ||
      (element == wordBytes && load.onRow) || !isRun(load.index, 1) ||
      isVectorAccess(load))
    return {};
  LinearForm form =
      graph.space.decompose(phase ? load.index - phase : load.index);
  Size rest = mod(form.base, factor);
  for (auto [atom, scale] : form.scales)
    if (classify(atom) != Pattern::Run && !guards.isMultiple(scale, factor))
      rest = rest + Size::get(atom) * scale;
  Size address = getAddressSymbol(rest.getContext(), load.number);
  return guards.isMultiple(address, factor * element)
             ? rest
             : rest + floorDiv(mod(address, maxAccessBytes), element);
}

Lanes::Pattern Lanes::classify(Size index) {
  Pattern sum = Pattern::Uniform;
  for (auto [atom, scale] : graph.space.decompose(index).scales) {
    Pattern part = classify(atom);
    if (part == Pattern::Uniform)
      continue;
    if (part == Pattern::Other || sum == Pattern::Run || !scale.is(1))
      return Pattern::Other;
    sum = Pattern::Run;
  }
  return sum;
}

Lanes::Pattern Lanes::classify(Atom atom) {
  if (auto known = patterns.find(atom); known != patterns.end())
    return known->second;
  bool uniform = false;
  if (const Node *lookup = graph.lookups.lookup(atom))
    uniform = isUniform(*lookup);
  else // An aligned run lies between two multiples of the divisor.
    uniform =
        isUniform(atom.getLhs()) || (isRun(atom.getLhs(), width) &&
                                     guards.isMultiple(atom.getRhs(), width));
  return patterns[atom] = uniform ? Pattern::Uniform : Pattern::Other;
}

bool Lanes::startsAtMultiple(Size index, int64_t factor) {
  LinearForm form = graph.space.decompose(phase ? index - phase : index);
  for (auto [atom, scale] : form.scales)
    if (!guards.isMultiple(
            classify(atom) == Pattern::Run ? scale * width : scale, factor))
      return false;
  return guards.isMultiple(form.base, factor);
}

bool Lanes::isUniform(const Node &node) {
  auto decide = [&](const Node &next) {
    if (next.kind == Node::Reduce)
      return axis == Axis::Columns || width == 1;
    if (next.kind == Node::Scan || next.kind == Node::Total)
      return width == 1;
    // Lanes that a mask turns off may hold anything.
    bool masks = next.kind != Node::Holds;
    return (!next.index || isUniform(next.index)) &&
           (masks || llvm::all_of(next.conditions,
                                  [&](Size c) { return hasUniformSign(c); })) &&
           llvm::all_of(next.operands, [&](const Node *operand) {
             return uniformNodes[operand->id];
           });
  };
  while (uniformNodes.size() <= node.id)
    uniformNodes.push_back(decide(graph.nodes[uniformNodes.size()]));
  return uniformNodes[node.id];
}

} // namespace fuser::fusion
