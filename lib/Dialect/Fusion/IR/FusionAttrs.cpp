//===- FusionAttrs.cpp - Attributes that speak of sizes -------------------===//

#include "fuser/Dialect/Fusion/IR/Syntax.h"

#include "mlir/IR/Builders.h"
#include "mlir/IR/DialectImplementation.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

namespace fuser::fusion {

/// `[n:d, d:1]`
static ParseResult parseFactors(AsmParser &parser,
                                SmallVectorImpl<FactorAttr> &factors) {
  return parser.parseCommaSeparatedList(AsmParser::Delimiter::Square, [&] {
    Size extent, stride;
    if (parseSize(parser, extent) || parser.parseColon() ||
        parseSize(parser, stride))
      return failure();
    factors.push_back(FactorAttr::get(parser.getContext(), extent, stride));
    return success();
  });
}

static void printFactors(AsmPrinter &printer, ArrayRef<FactorAttr> factors) {
  printer << '[';
  llvm::interleaveComma(factors, printer, [&](FactorAttr factor) {
    printer << factor.getExtent().str() << ':' << factor.getStride().str();
  });
  printer << ']';
}

} // namespace fuser::fusion

#include "fuser/Dialect/Fusion/IR/FusionEnums.cpp.inc"
#define GET_ATTRDEF_CLASSES
#include "fuser/Dialect/Fusion/IR/FusionAttrs.cpp.inc"

namespace fuser::fusion {

void FusionDialect::registerAttributes() {
  addAttributes<
#define GET_ATTRDEF_LIST
#include "fuser/Dialect/Fusion/IR/FusionAttrs.cpp.inc"
      >();
}

Size Size::getNormal(MLIRContext *context, ArrayRef<Term> terms) {
  return Base::get(context, terms);
}

LogicalResult SymbolAttr::verify(function_ref<InFlightDiagnostic()> emitError,
                                 int64_t min, int64_t max, int64_t divisor) {
  if (min > max)
    return emitError() << "expected min <= max, got " << min << " and " << max;
  if (divisor < 1)
    return emitError() << "expected a positive divisor, got " << divisor;
  return success();
}

static Size getExtent(MLIRContext *context, ArrayRef<FactorAttr> factors) {
  return product(context, llvm::map_to_vector(factors, [](FactorAttr factor) {
                   return factor.getExtent();
                 }));
}

Size PlaceAttr::getNumRows() const {
  return getExtent(getContext(), getRows());
}

Size PlaceAttr::getNumColumns() const {
  return getExtent(getContext(), getColumns());
}

LogicalResult ScheduleAttr::verify(
    function_ref<InFlightDiagnostic()> emitError, Axis inner, int64_t vector,
    int64_t rowThreads, int64_t rowUnroll, int64_t columnThreads,
    int64_t columnUnroll, bool held, int64_t cluster, int64_t split,
    int64_t owners, int64_t rowBlocks, int64_t stages, bool peel, bool exchange,
    bool online, PlaceAttr tile, int64_t occupancy, int64_t indexBits) {
  constexpr int64_t maxVector = 16, maxElements = 256, maxStages = 8;
  bool isInWarps = inner == Axis::Columns && columnThreads > 0 &&
                   columnThreads <= maxThreads && columnThreads % warpSize == 0;
  for (auto [name, value, limit] :
       {std::tuple("vector", vector, maxVector),
        std::tuple("row_threads", rowThreads, maxThreads),
        std::tuple("column_threads", isInWarps ? warpSize : columnThreads,
                   maxThreads),
        std::tuple("cluster", cluster, maxCluster),
        std::tuple("owners", owners, maxGrid)})
    if (value < 1 || value > limit || !llvm::isPowerOf2_64(value))
      return emitError() << "expected " << name
                         << " to be a power of two up to " << limit << ", got "
                         << value;
  for (auto [name, value, limit] :
       {std::tuple("split", split, int64_t{INT32_MAX}),
        std::tuple("row_blocks", rowBlocks, maxGrid),
        std::tuple("stages", stages, maxStages),
        std::tuple("occupancy", occupancy, warpSize)})
    if (value < 0 || value > limit)
      return emitError() << "expected " << name << " to be from 0 to " << limit
                         << ", got " << value;
  for (auto [isWrong, rule] :
       {std::pair(split && (cluster > 1 || (stages && !held)),
                  "no cluster with split, and stages only if held"),
        std::pair(stages > 1 && !(held && rowBlocks),
                  "held and row_blocks with several stages"),
        std::pair(peel && inner != Axis::Columns, "inner = columns with peel"),
        std::pair(peel && rowBlocks && rowUnroll > 1,
                  "no row_unroll with peel and row_blocks"),
        std::pair(
            peel && rowBlocks * rowThreads % vector != 0,
            "whole vectors of rows in each round of row_blocks with peel"),
        std::pair(exchange && (cluster > 1 || stages),
                  "no cluster or stages with exchange"),
        std::pair(owners > 1 && (rowUnroll > 1 || held || rowBlocks),
                  "no row_unroll, held or row_blocks with owners")})
    if (isWrong)
      return emitError() << "expected " << rule;
  if (rowThreads * columnThreads > maxThreads)
    return emitError() << "expected at most " << maxThreads
                       << " threads in a block, got "
                       << rowThreads * columnThreads;
  if (rowUnroll < 1 || columnUnroll < 1 ||
      rowUnroll > maxElements / vector / columnUnroll)
    return emitError() << "expected each thread to handle 1 to " << maxElements
                       << " elements at once, got " << vector << " * "
                       << rowUnroll << " * " << columnUnroll;
  if (indexBits != 32 && indexBits != 64)
    return emitError() << "expected index_bits to be 32 or 64, got "
                       << indexBits;
  return success();
}

} // namespace fuser::fusion
