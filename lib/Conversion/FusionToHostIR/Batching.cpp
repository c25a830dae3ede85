//===- Batching.cpp - Updates of many tensors in one launch ---------------===//
//
// Among launches that follow each other:
//
// 1. Give each elementwise update a flat kernel, which is the same for all
//    shapes.
// 2. Sort the launches into levels by their dependencies, and each level by
//    kernel.
// 3. Switch to the flat kernel where enough launches share it.
//
// The runtime then joins those into one grid.
//
//===----------------------------------------------------------------------===//

#include "Batching.h"

#include "fuser/Dialect/Fusion/IR/Signature.h"
#include "fuser/Dialect/Fusion/IR/Strides.h"
#include "fuser/Schedule/Placement.h"

#include "mlir/IR/IRMapping.h"
#include "llvm/ADT/MapVector.h"

#include <map>

using namespace mlir;
using namespace fuser::hostir;

namespace fuser::fusion {
namespace {

/// Fewer launches keep the kernels that are made for their shapes.
constexpr size_t minBatch = 4;

Value getRoot(Value buffer) {
  while (auto view = buffer.getDefiningOp<ViewOp>())
    buffer = view.getSource();
  return buffer;
}

/// An elementwise kernel on vectors of any length.
struct FlatKernel {
  func::FuncOp kernel;
  /// The original's argument for each of its own.
  SmallVector<unsigned> sources;
};

/// Writes the ops in an order that depends only on what they compute.
class Flattener {
public:
  explicit Flattener(func::FuncOp original)
      : original(original), builder(original.getLoc(), original.getContext()),
        length(Size::getSymbol(original.getContext(), "s0")) {}

  FlatKernel run(size_t capacity, Outliner &outliner);

private:
  Type flatten(Type type) const {
    auto tensor = dyn_cast<TensorType>(type);
    return tensor && tensor.getRank() != 0 ? tensor.with({length}) : type;
  }
  Value copy(Value value);

  func::FuncOp original;
  ImplicitLocOpBuilder builder;
  Size length;
  IRMapping copies;
  SmallVector<unsigned> sources;
};

class Batcher {
public:
  Batcher(func::FuncOp host, Outliner &outliner)
      : overlaps(getOverlapGroups(host)), outliner(outliner) {}

  /// Takes launches with only views between them, which come before `end`.
  void batch(ArrayRef<LaunchOp> launches, Operation *end);

private:
  bool canBatch(LaunchOp launch);
  int64_t findLevel(LaunchOp launch);
  void launchFlat(LaunchOp launch, const FlatKernel &flat);

  DenseMap<Value, Value> overlaps;
  Outliner &outliner;
  /// For each buffer, the first level at which it may be read, and written.
  DenseMap<Value, int64_t> readable, writable;
};

} // namespace

/// Recurses no deeper than a kernel is long.
Value Flattener::copy(Value value) {
  if (Value known = copies.lookupOrNull(value))
    return known;
  if (auto argument = dyn_cast<BlockArgument>(value)) {
    sources.push_back(argument.getArgNumber());
    copies.map(value, builder.getBlock()->addArgument(flatten(value.getType()),
                                                      value.getLoc()));
    return copies.lookup(value);
  }
  for (Value operand : value.getDefiningOp()->getOperands())
    copy(operand);
  Operation *op = builder.clone(*value.getDefiningOp(), copies);
  op->getResult(0).setType(flatten(value.getType()));
  if (getPlacement(op))
    op->setDiscardableAttr(placeName, getDefaultPlacement(op));
  return op->getResult(0);
}

FlatKernel Flattener::run(size_t capacity, Outliner &outliner) {
  OwningOpRef<func::FuncOp> kernel = func::FuncOp::create(
      original.getLoc(), "segment", builder.getFunctionType({}, {}));
  kernel->setPrivate();
  builder.setInsertionPointToStart(kernel->addEntryBlock());
  SmallVector<Value> results =
      llvm::map_to_vector(original.front().getTerminator()->getOperands(),
                          [&](Value result) { return copy(result); });
  func::ReturnOp::create(builder, results);
  kernel->setType(builder.getFunctionType(kernel->front().getArgumentTypes(),
                                          ValueRange(results).getTypes()));

  for (unsigned result : llvm::seq(original.getNumResults()))
    if (const unsigned *source =
            llvm::find(sources, getUpdatedArgument(original, result));
        source != sources.end())
      kernel->setResultAttr(
          result, updatesName,
          builder.getI64IntegerAttr(source - sources.begin()));
  SmallVector<Attribute> symbols(getShape(results.front()).size(),
                                 length.getAtom().getName());
  (*kernel)->setDiscardableAttr(kernelName, builder.getArrayAttr(symbols));
  (*kernel)->setDiscardableAttr(batchName, builder.getI64IntegerAttr(capacity));
  return {outliner.share(std::move(kernel)), sources};
}

bool Batcher::canBatch(LaunchOp launch) {
  auto like = cast<BufferType>(launch.getOutputs().front().getType());
  ArrayRef<Size> shape = like.getShape();
  Sizes strides =
      getDenseStrides(shape, getStrideOrder(shape, like.getStrides()));
  auto isAlike = [&](Value operand) {
    auto type = dyn_cast<BufferType>(operand.getType());
    return !type || (!overlaps.contains(getRoot(operand)) &&
                     (type.getRank() == 0 ||
                      (type.getShape() == shape &&
                       placeAlike(shape, type.getStrides(), strides))));
  };
  // A new buffer for each launch of a batch would raise the peak.
  auto isUpdate = [&](Value output) {
    return isa<BlockArgument>(getRoot(output)) &&
           cast<BufferType>(output.getType()).getShape() == shape;
  };
  auto ignoresPositions = [](Operation &op) {
    if (auto broadcast = dyn_cast<BroadcastOp>(op))
      return broadcast.getDims().empty();
    return !op.hasTrait<ChecksIndices>() &&
           (op.hasTrait<Elementwise>() ||
            isa<ConstantOp, ScalarOp, SplatOp>(op));
  };
  func::FuncOp kernel = outliner.lookup(launch);
  return llvm::all_of(launch->getOperands(), isAlike) &&
         llvm::all_of(launch.getOutputs(), isUpdate) &&
         !kernel->hasAttr(scheduleName) &&
         llvm::all_of(kernel.front().without_terminator(), ignoresPositions);
}

/// The launches of one level are independent of each other.
int64_t Batcher::findLevel(LaunchOp launch) {
  auto getMemories = [&](ValueRange operands) {
    return llvm::map_to_vector(operands, [&](Value operand) {
      return overlaps.lookup_or(getRoot(operand), getRoot(operand));
    });
  };
  SmallVector<Value> reads = getMemories(launch.getInputs()),
                     writes = getMemories(launch.getOutputs());
  int64_t level = 0;
  for (Value memory : reads)
    level = std::max(level, readable[memory]);
  for (Value memory : writes)
    level = std::max(level, writable[memory]);
  for (Value memory : reads)
    writable[memory] = std::max(writable[memory], level + 1);
  for (Value memory : writes)
    readable[memory] = writable[memory] = level + 1;
  return level;
}

void Batcher::launchFlat(LaunchOp launch, const FlatKernel &flat) {
  ImplicitLocOpBuilder builder(launch.getLoc(), launch);
  DenseMap<Value, Value> views;
  Sizes symbols;
  auto flatten = [&](Value operand) {
    auto type = dyn_cast<BufferType>(operand.getType());
    if (!type || type.getRank() == 0)
      return operand;
    symbols = {type.getTensor().getNumElements()};
    Value &view = views[operand];
    if (!view)
      view = ViewOp::create(builder,
                            BufferType::get(type.getTensor().with(symbols),
                                            getDenseStrides(symbols)),
                            operand, Size::get(builder.getContext(), 0));
    return view;
  };
  auto inputs = llvm::map_to_vector(flat.sources, [&](unsigned source) {
    return flatten(launch.getInputs()[source]);
  });
  auto outputs = llvm::map_to_vector(launch.getOutputs(), flatten);
  LaunchOp::create(builder, func::FuncOp(flat.kernel).getSymName(), symbols,
                   inputs, outputs, ArrayAttr());
  launch.erase();
}

void Batcher::batch(ArrayRef<LaunchOp> launches, Operation *end) {
  if (launches.size() < minBatch)
    return;
  auto candidates = llvm::filter_to_vector(
      launches, [&](LaunchOp launch) { return canBatch(launch); });
  if (candidates.size() < minBatch)
    return;
  DenseMap<Operation *, FlatKernel> flats;
  for (LaunchOp launch : candidates)
    flats[launch] = Flattener(outliner.lookup(launch))
                        .run(llvm::PowerOf2Ceil(candidates.size()), outliner);

  readable.clear();
  writable.clear();
  using Kernels = llvm::MapVector<Operation *, SmallVector<LaunchOp>>;
  std::map<int64_t, Kernels> levels;
  bool hasBatch = false;
  for (LaunchOp launch : launches) {
    Operation *flat = flats.lookup(launch).kernel;
    SmallVector<LaunchOp> &alike = levels[findLevel(launch)][flat];
    alike.push_back(launch);
    hasBatch |= flat && alike.size() == minBatch;
  }
  if (!hasBatch)
    return;
  for (const Kernels &level : llvm::make_second_range(levels))
    for (const auto &[flat, alike] : level)
      for (LaunchOp launch : alike) {
        launch->moveBefore(end);
        if (flat && alike.size() >= minBatch)
          launchFlat(launch, flats.at(launch));
      }
}

void batchUpdates(func::FuncOp host, Outliner &outliner) {
  Batcher batcher(host, outliner);
  SmallVector<LaunchOp> launches;
  for (Operation &op : host.front())
    if (auto launch = dyn_cast<LaunchOp>(op))
      launches.push_back(launch);
    else if (!isPure(&op) || isa<func::ReturnOp>(op))
      batcher.batch(std::exchange(launches, {}), &op);
}

} // namespace fuser::fusion
