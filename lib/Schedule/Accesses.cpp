//===- Accesses.cpp - How a kernel can move its tensors -------------------===//

#include "fuser/Schedule/Accesses.h"
#include "fuser/Schedule/Placement.h"

#include "fuser/Schedule/AxisMap.h"
#include "fuser/Schedule/Geometry.h"

using namespace mlir;

namespace fuser::fusion {

static bool isBulk(const KernelGraph &graph, const Node &node) {
  return node.isAccess() && (node.onRow || graph.numRows.is(1)) &&
         (node.columns || graph.columns.empty()) && !node.afterRows;
}

Nodes getBulkAccesses(const KernelGraph &graph) {
  Nodes bulk;
  for (const Node &node : graph.nodes)
    if (isBulk(graph, node))
      bulk.push_back(&node);
  return bulk;
}

/// Whether its position follows from the row and the column alone.
static bool isPlain(const KernelGraph &graph, const Node &access) {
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
// Tiles
//===----------------------------------------------------------------------===//

namespace {
/// A digit of the row, which starts at `unit` and moves an access by `stride`.
struct Digit {
  Size unit, stride;
};
} // namespace

/// Innermost first. Empty unless the index is a sum of digits of the row.
static SmallVector<Digit> findDigits(KernelGraph &graph, Size index) {
  Size one = Size::get(index.getContext(), 1);
  SmallVector<Digit> quotients, digits{{one, one - 1}};
  for (auto [atom, scale] : graph.space.decompose(index).scales) {
    if (atom == graph.row.getAtom())
      digits.front().stride = scale;
    else if (atom.getKind() == AtomKind::FloorDiv && atom.getLhs() == graph.row)
      quotients.push_back({atom.getRhs(), scale});
    else
      return {};
  }
  while (!quotients.empty()) {
    Digit *next = llvm::find_if(quotients, [&](Digit lowest) {
      return llvm::all_of(quotients, [&](Digit other) {
        return divideExactly(other.unit, lowest.unit);
      });
    });
    if (next == quotients.end())
      return {};
    // The quotient's scale corrects what the lower digits would go on to add.
    Size extent = divideExactly(next->unit, digits.back().unit);
    digits.push_back(
        {next->unit, digits.back().stride * extent + next->stride});
    quotients.erase(next);
  }
  return digits;
}

PlaceAttr findTile(KernelGraph &graph) {
  Nodes bulk = getBulkAccesses(graph);
  if (!graph.columns.empty() ||
      llvm::any_of(graph.kernel.front(),
                   [](Operation &op) { return hasFixedColumns(&op); }) ||
      llvm::any_of(bulk, [](const Node *access) { return access->op; }))
    return {};
  for (const Node *access : bulk) {
    SmallVector<Digit> digits = findDigits(graph, access->index);
    auto moves = [](int64_t stride) {
      return [=](Digit digit) { return digit.stride.is(stride); };
    };
    const Digit *run = llvm::find_if(digits, moves(1));
    if (!isPlain(graph, *access) || run == digits.end() ||
        run == digits.begin() || llvm::any_of(digits, moves(0)))
      continue;
    Size end = run + 1 == digits.end() ? graph.numRows : run[1].unit;
    Size width = digits[1].unit, above = divideExactly(graph.numRows, end);
    if (!above)
      continue;
    MLIRContext *context = end.getContext();
    auto span = [&](Size from, Size to) {
      return FactorAttr::get(context, divideExactly(to, from), from);
    };
    return PlaceAttr::get(
        context,
        coalesce({span(end, graph.numRows), span(width, run->unit),
                  span(run->unit, end)}),
        span(digits[0].unit, width));
  }
  return {};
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
  constexpr int64_t minCopyBytes = 4;
  // A peeled copy starts before its row, which must still be in the tensor.
  auto startsInside = [&](const Node &load) {
    LinearForm form = graph.space.decompose(load.index);
    return isPeriodic(graph, load.index - load.columns->variable) &&
           llvm::all_of(form.scales, [&](auto term) {
             return guards.isAtMost(-term.second, 0);
           });
  };
  return llvm::filter_to_vector<6>(
      getBulkAccesses(graph), [&](const Node *load) {
        return load->kind == Node::Load && load->columns &&
               isPlain(graph, *load) && lanes.getAxis() == Axis::Columns &&
               lanes.getWidth() * getByteWidth(load->type) >= minCopyBytes &&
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

  for (Axis axis : {Axis::Columns, Axis::Rows})
    if (getTileExtent(schedule, getOther(axis)) % full == 0 &&
        isContiguous(graph, access, axis) &&
        guards.isAtMost(getExtent(graph, access, axis),
                        getTileExtent(schedule, axis)) &&
        isFlat(graph, guards, access, axis) &&
        (axis == schedule.getInner() ||
         !Lanes(graph, guards, axis, full).isVectorAccess(access)))
      return Exchange{axis, full, /*isFlat=*/true};

  Axis across = getOther(schedule.getInner());
  if (isContiguous(graph, access, schedule.getInner()) ||
      !isContiguous(graph, access, across))
    return std::nullopt;
  int64_t vector = full;
  while (vector > 1 &&
         (getTileExtent(schedule, across) % vector != 0 ||
          !Lanes(graph, guards, across, vector).isVectorAccess(access)))
    vector /= 2;
  return Exchange{across, vector, /*isFlat=*/false};
}

} // namespace fuser::fusion
