//===- Accesses.cpp - How a kernel can move its tensors -------------------===//

#include "fuser/Schedule/Accesses.h"

#include "fuser/Dialect/Fusion/IR/Signature.h"
#include "fuser/Schedule/Geometry.h"

using namespace mlir;

namespace fuser::fusion {

static bool isBulk(KernelGraph &graph, const Node &node) {
  if (!node.isAccess() || node.afterRows)
    return false;
  // Where only a quotient of the variable counts, neighbours share an element.
  auto changesWith = [&](Size variable) {
    return node.kind == Node::Store || !node.lookups.empty() ||
           llvm::is_contained(
               llvm::make_first_range(graph.space.decompose(node.index).scales),
               variable.getAtom());
  };
  return (graph.numRows.is(1) || (node.onRow && changesWith(graph.row))) &&
         (node.columns ? changesWith(node.columns->variable)
                       : graph.columns.empty());
}

Nodes getBulkAccesses(KernelGraph &graph) {
  Nodes bulk;
  for (const Node &node : graph.nodes)
    if (isBulk(graph, node))
      bulk.push_back(&node);
  return bulk;
}

Bounds getSpan(const KernelGraph &graph, unsigned operand) {
  func::FuncOp kernel = graph.kernel;
  bool isArgument = operand < kernel.getNumArguments();
  unsigned number = isArgument ? operand : operand - kernel.getNumArguments();
  auto type = cast<TensorType>(isArgument ? kernel.getArgumentTypes()[number]
                                          : kernel.getResultTypes()[number]);
  SizeFacts facts(kernel);
  Size zero = Size::get(kernel.getContext(), 0);
  Bounds span{zero, zero};
  for (auto [size, stride] : llvm::zip(
           type.getShape(), isArgument ? getArgumentStrides(kernel, number)
                                       : getResultStrides(kernel, number))) {
    Size forward = facts.getRange(stride).min < 0 ? max(stride, zero) : stride;
    span = {span.low + (size - 1) * (stride - forward),
            span.high + (size - 1) * forward};
  }
  return span;
}

bool isPlain(KernelGraph &graph, const Node &access) {
  return isBulk(graph, access) && access.lookups.empty() &&
         access.conditions.empty();
}

static Size getVariable(const KernelGraph &graph, const Node &access,
                        Axis axis) {
  return axis == Axis::Rows ? graph.row : access.columns->variable;
}

bool isContiguous(KernelGraph &graph, const Node &access, Axis axis) {
  Size variable = getVariable(graph, access, axis);
  return llvm::is_contained(
      graph.space.decompose(access.index).scales,
      std::pair(variable.getAtom(), Size::get(variable.getContext(), 1)));
}

//===----------------------------------------------------------------------===//
// Peeling and staging
//===----------------------------------------------------------------------===//

Size findPhase(KernelGraph &graph) {
  if (graph.columns.size() != 1)
    return {};
  Size column = graph.columns.front().variable;
  // A misaligned store costs more than a load, and stores come last.
  for (const Node &access : llvm::reverse(graph.nodes)) {
    if (!isPlain(graph, access))
      continue;
    Size start = access.index - column;
    bool isFixed = true;
    start.walkSymbols([&](StringAttr name) {
      isFixed &= name != column.getAtom().getName();
    });
    if (isFixed)
      return start;
  }
  return {};
}

bool isPeriodic(KernelGraph &graph, Size phase) {
  return llvm::all_of(graph.space.decompose(phase).scales, [&](auto term) {
    return term.first == graph.row.getAtom();
  });
}

Nodes getStagedLoads(KernelGraph &graph, Lanes &lanes, Guards &guards) {
  // A peeled copy passes the ends of its row, into the neighbouring rows.
  auto startsInside = [&](const Node &load) {
    LinearForm form = graph.space.decompose(load.index);
    return isPeriodic(graph, load.index - load.columns->variable) &&
           llvm::all_of(form.scales, [&](auto term) {
             return guards.isAtMost(-term.second, -1);
           });
  };
  return llvm::filter_to_vector<6>(
      getBulkAccesses(graph), [&](const Node *load) {
        return load->kind == Node::Load && load->columns &&
               isPlain(graph, *load) && lanes.getAxis() == Axis::Columns &&
               lanes.getWidth() * getByteWidth(load->type) >= wordBytes &&
               (lanes.getWidth() == 1 || lanes.isVectorAccess(*load)) &&
               (!lanes.getPhase() || startsInside(*load));
      });
}

//===----------------------------------------------------------------------===//
// Exchanges
//===----------------------------------------------------------------------===//

bool isFlat(KernelGraph &graph, Guards &guards, const Node &access, Axis axis) {
  if (!isPlain(graph, access) || !access.columns)
    return false;
  Size start = access.index - getVariable(graph, access, axis) -
               getVariable(graph, access, getOther(axis)) *
                   getExtent(graph, access, axis);
  return graph.space.decompose(start).scales.empty() &&
         guards.isMultiple(start, maxAccessBytes / getByteWidth(access.type)) &&
         guards.isMultiple(getAddressSymbol(start.getContext(), access.number),
                           maxAccessBytes);
}

std::optional<Exchange> planExchange(KernelGraph &graph, ScheduleAttr schedule,
                                     Guards &guards, const Node &access) {
  if (!schedule.getExchange() || !isPlain(graph, access) || !access.columns)
    return std::nullopt;
  int64_t bytes = getByteWidth(access.type), full = maxAccessBytes / bytes;
  if (schedule.getVector() * bytes >= maxAccessBytes / 2 &&
      Lanes(graph, guards, schedule).isVectorAccess(access))
    return std::nullopt;

  bool peels = schedule.getPeel();
  if (peels && access.kind == Node::Store)
    return std::nullopt;

  for (Axis axis : {Axis::Columns, Axis::Rows})
    if (getTileExtent(schedule, getOther(axis)) % full == 0 &&
        !(peels && axis == Axis::Columns) &&
        isContiguous(graph, access, axis) &&
        guards.isAtMost(getExtent(graph, access, axis),
                        getTileExtent(schedule, axis)) &&
        isFlat(graph, guards, access, axis) &&
        (axis == schedule.getInner() ||
         !Lanes(graph, guards, axis, full).isVectorAccess(access)))
      return Exchange{axis, full, /*isFlat=*/true,
                      peels ? std::max(full, schedule.getVector()) : 0};

  Axis across = getOther(schedule.getInner());
  if (isContiguous(graph, access, schedule.getInner()) ||
      !isContiguous(graph, access, across))
    return std::nullopt;
  int64_t vector = full;
  while (vector > 1 &&
         (getTileExtent(schedule, across) % vector != 0 ||
          !Lanes(graph, guards, across, vector).movesInVectors(access)))
    vector /= 2;
  int64_t bankBytes = schedule.getVector() == 1 ? wordBytes : maxAccessBytes;
  return Exchange{across, vector, /*isFlat=*/false,
                  peels ? schedule.getVector() : 0,
                  std::max(vector, bankBytes / bytes)};
}

int64_t getTileBytes(ScheduleAttr schedule, const Node &access, Exchange how) {
  int64_t lines = getTileExtent(schedule, getOther(how.axis)) + how.halo;
  return getByteWidth(access.type) *
         (lines * getTileExtent(schedule, how.axis) +
          lines / schedule.getVector() * how.padding);
}

} // namespace fuser::fusion
