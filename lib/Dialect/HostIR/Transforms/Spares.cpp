//===- Spares.cpp - Cheaper ways to one result of a kernel ----------------===//
//
// A kernel that adds a residual and normalizes it stores the sum, a scale and
// the normalized rows. Repeating it for the rows would need its inputs again,
// and so the matrix product before it. But the rows also follow from the other
// two results, element by element, and a spare kernel can do just that.
//
//===----------------------------------------------------------------------===//

#include "Spares.h"

#include "fuser/Dialect/Fusion/IR/Signature.h"

#include "mlir/IR/IRMapping.h"
#include "llvm/ADT/SetVector.h"

using namespace mlir;

namespace fuser::hostir {
namespace {

/// The ops that compute one result, back to the arguments and other results.
struct Slice {
  SmallVector<Operation *> ops;
  /// Positions among the kernel's arguments and then its results.
  llvm::SetVector<unsigned> sources;
};

std::optional<Slice> findSlice(func::FuncOp kernel, unsigned result) {
  OperandRange results = kernel.front().getTerminator()->getOperands();
  Operation *last = results[result].getDefiningOp();
  if (!last || fusion::getUpdatedArgument(kernel, result))
    return std::nullopt;
  Slice slice;
  llvm::SetVector<Operation *> ops;
  ops.insert(last);
  bool readsResult = false;
  for (size_t i = 0; i < ops.size(); ++i) {
    // Another schedule could add in another order.
    if (isa<fusion::CumsumOp, fusion::ReduceOp>(ops[i]) ||
        ops[i]->hasTrait<fusion::ChecksIndices>())
      return std::nullopt;
    for (mlir::Value operand : ops[i]->getOperands()) {
      if (auto argument = dyn_cast<BlockArgument>(operand)) {
        slice.sources.insert(argument.getArgNumber());
      } else if (auto stored = llvm::find(results, operand);
                 stored != results.end()) {
        slice.sources.insert(kernel.getNumArguments() +
                             (stored - results.begin()));
        readsResult = true;
      } else {
        ops.insert(operand.getDefiningOp());
      }
    }
  }
  if (!readsResult)
    return std::nullopt;
  slice.ops.assign(ops.begin(), ops.end());
  llvm::sort(slice.ops, std::mem_fn(&Operation::isBeforeInBlock));
  return slice;
}

/// The kernel keeps its symbols, and the strides and the place of the result.
func::FuncOp outline(func::FuncOp kernel, unsigned result, const Slice &slice) {
  func::FuncOp spare = kernel.cloneWithoutRegions();
  spare.setSymName((kernel.getSymName() + "_" + Twine(result)).str());
  OpBuilder builder(kernel.getContext());
  Block *body = builder.createBlock(&spare.getBody());
  OperandRange results = kernel.front().getTerminator()->getOperands();

  IRMapping mapping;
  SmallVector<DictionaryAttr> attributes;
  for (unsigned source : slice.sources) {
    bool isArgument = source < kernel.getNumArguments();
    unsigned number = isArgument ? source : source - kernel.getNumArguments();
    mlir::Value value =
        isArgument ? kernel.getArgument(number) : results[number];
    mapping.map(value, body->addArgument(value.getType(), value.getLoc()));
    NamedAttrList list(isArgument ? kernel.getArgAttrDict(number)
                                  : kernel.getResultAttrDict(number));
    list.erase(fusion::updatesName);
    attributes.push_back(list.getDictionary(builder.getContext()));
  }
  for (Operation *op : slice.ops)
    builder.clone(*op, mapping);
  mlir::Value value = mapping.lookup(results[result]);
  func::ReturnOp::create(builder, value.getLoc(), value);

  spare.setFunctionType(
      builder.getFunctionType(body->getArgumentTypes(), value.getType()));
  spare.setAllArgAttrs(attributes);
  spare.setAllResultAttrs(ArrayRef(kernel.getResultAttrDict(result)));
  return spare;
}

} // namespace

ArrayRef<SpareWriter::Spare> SpareWriter::getSpares(func::FuncOp kernel) {
  auto [entry, isNew] = known.try_emplace(kernel);
  for (unsigned result = 0; isNew && result < kernel.getNumResults();
       ++result) {
    if (std::optional<Slice> slice = findSlice(kernel, result)) {
      func::FuncOp spare = outline(kernel, result, *slice);
      symbols.insert(spare);
      entry->second.push_back({result, spare, llvm::to_vector(slice->sources)});
    }
  }
  return entry->second;
}

void SpareWriter::addSpares(func::FuncOp function) {
  HostFlow host(function);
  OpBuilder builder(function.getContext());
  for (auto [step, task] : llvm::zip(host.steps, host.flow.tasks)) {
    auto launch = dyn_cast_if_present<LaunchOp>(step);
    auto kernel =
        launch ? symbols.lookup<func::FuncOp>(launch.getSegmentAttr().getAttr())
               : nullptr;
    if (!kernel || kernel.getNumResults() < 2 ||
        !kernel.getBody().hasOneBlock())
      continue;
    // Whether the launch writes over what it finds in that operand.
    auto isOverwritten = [&](mlir::Value operand) {
      return llvm::any_of(task.writes, [&](memory::ContentId id) {
        const memory::Content &content = host.flow.contents[id];
        return content.buffer == host.numbers.at(operand) &&
               content.previous != memory::none;
      });
    };

    builder.setInsertionPointAfter(launch);
    for (const auto &[result, spare, operands] : getSpares(kernel)) {
      mlir::Value output = launch.getOutputs()[result];
      if (isOverwritten(output) ||
          task.writes.size() != launch.getOutputs().size() ||
          llvm::any_of(operands, [&](unsigned i) {
            return i < launch.getInputs().size() &&
                   isOverwritten(launch->getOperand(i));
          }))
        continue;
      auto recipe = RecipeOp::create(builder, launch.getLoc(),
                                     builder.getType<RecipeType>(),
                                     ValueRange(), /*spare=*/true);
      OpBuilder::InsertionGuard guard(builder);
      builder.createBlock(&recipe.getRegion());
      LaunchOp::create(
          builder, launch.getLoc(),
          SymbolTable::getSymbolName(spare).getValue(), launch.getSymbols(),
          llvm::map_to_vector(
              operands, [&](unsigned i) { return launch->getOperand(i); }),
          output, /*checks=*/nullptr);
    }
  }
}

void SpareWriter::eraseUnused() {
  DenseSet<StringAttr> launched;
  for (func::FuncOp function :
       cast<ModuleOp>(symbols.getOp()).getOps<func::FuncOp>())
    if (!fusion::isKernel(function))
      function.walk([&](LaunchOp launch) {
        launched.insert(launch.getSegmentAttr().getAttr());
      });
  for (MutableArrayRef<Spare> spares : llvm::make_second_range(known))
    for (Spare &spare : spares)
      if (!launched.contains(spare.kernel.getSymNameAttr()))
        symbols.erase(spare.kernel);
}

} // namespace fuser::hostir
