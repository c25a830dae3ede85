//===- Tiles.cpp - Rows and columns for a pointwise kernel ----------------===//

#include "CommonWork.h"
#include "fuser/Schedule/Accesses.h"
#include "fuser/Schedule/AxisMap.h"
#include "fuser/Schedule/Placement.h"

using namespace mlir;

namespace fuser::fusion {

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

/// A tile whose columns are the parts of a concat, so that one thread computes
/// what they have in common once.
static PlaceAttr tileParts(KernelGraph &graph) {
  constexpr int64_t minPartLength = 64;
  MLIRContext *context = graph.kernel.getContext();
  Value result = graph.kernel.front().getTerminator()->getOperand(0);
  for (ConcatOp concat : graph.kernel.getOps<ConcatOp>()) {
    ArrayRef<Size> shape = getShape(concat);
    if (shape != getShape(result) || !haveCommonWork(concat))
      continue;
    Size stride = getShape(concat.getInputs().front())[concat.getDim()] *
                  getDenseStrides(shape)[concat.getDim()];
    auto parts =
        AxisMap::ofFactors(getPlacement(result.getDefiningOp()).getRows())
            .invert()
            .apply(FactorAttr::get(
                context, Size::get(context, concat.getNumOperands()), stride));
    if (!parts || parts->size() != 1 ||
        parts->front().getStride().getConstant().value_or(minPartLength) <
            minPartLength)
      continue;
    if (auto rows = complement(*parts, graph.numRows))
      return PlaceAttr::get(context, *rows, *parts);
  }
  return {};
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
    if (!divideExactly(graph.numRows, end))
      continue;
    MLIRContext *context = end.getContext();
    auto span = [&](Size from, Size to) {
      return FactorAttr::get(context, divideExactly(to, from), from);
    };
    return PlaceAttr::get(
        context, coalesce({span(end, graph.numRows), span(run->unit, end)}),
        span(digits[0].unit, run->unit));
  }
  return tileParts(graph);
}

} // namespace fuser::fusion
