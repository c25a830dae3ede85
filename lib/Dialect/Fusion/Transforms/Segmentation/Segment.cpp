//===- Segment.cpp - Group ops into kernels -------------------------------===//
//
// 1. Erase dead ops, and split concats that are too wide for one kernel.
// 2. Find the nodes, the values that may be stored (Graph.h).
// 3. Merge them into groups, by the bytes that this saves (Grouping.h).
// 4. Order the groups for a low peak (StepOrder.h).
// 5. Write the function anew, with a segment for each group that is a kernel.
//
//===----------------------------------------------------------------------===//

#include "SplitOps.h"
#include "StepOrder.h"
#include "fuser/Dialect/Fusion/IR/Signature.h"
#include "fuser/Dialect/Fusion/Transforms/Passes.h"

#include "mlir/IR/IRMapping.h"
#include "llvm/ADT/SetVector.h"

using namespace mlir;

namespace fuser::fusion {
#define GEN_PASS_DEF_SEGMENTPASS
#include "fuser/Dialect/Fusion/Transforms/Passes.h.inc"

using namespace segmentation;

static void eraseDeadOps(Block &body) {
  for (Operation &op : llvm::make_early_inc_range(llvm::reverse(body)))
    if (op.use_empty() && !isa<ExternalOp, func::ReturnOp>(op))
      op.erase();
}

namespace {

/// Writes the steps into a new block, and leaves the old ops as they are.
class StepWriter {
public:
  StepWriter(MLIRContext *context, const Grouping &grouping, Block &block)
      : builder(context), grouping(grouping) {
    builder.setInsertionPointToEnd(&block);
  }

  void write(unsigned number) {
    const Group &group = grouping.groups[number];
    if (group.isKernel())
      writeSegment(number);
    else if (Operation *op = group.nodes.front()->op)
      builder.clone(*op, outside);
  }

private:
  /// What a segment reads from outside, and the node of each such value.
  using Sources = llvm::SmallDenseMap<Value, const segmentation::Node *, 8>;

  void writeSegment(unsigned number);
  Sources findSources(unsigned number);
  ArrayAttr explainCuts(unsigned number, ValueRange inputs,
                        const Sources &sources);
  SmallVector<Value> fill(Block &body, const Group &group,
                          const Sources &sources, IRMapping &inside);

  OpBuilder builder;
  const Grouping &grouping;
  IRMapping outside;
};

} // namespace

StepWriter::Sources StepWriter::findSources(unsigned number) {
  Sources sources;
  for (const segmentation::Node *node : grouping.groups[number].nodes)
    for (const Read &read : node->reads)
      if (grouping.groupOf[read.source->index] != number)
        sources[read.value] = read.source;
  return sources;
}

/// The group's nodes and the ops that float into them, as they were written.
static SmallVector<Operation *>
collectOps(const Group &group, function_ref<bool(Value)> isOutside) {
  llvm::SmallSetVector<Operation *, 16> found;
  for (const segmentation::Node *node : group.nodes)
    found.insert(node->op);
  for (size_t i = 0; i < found.size(); ++i)
    for (OpOperand &operand : found[i]->getOpOperands())
      if (!isScatterInput(operand) && !isOutside(operand.get()))
        found.insert(operand.get().getDefiningOp());
  SmallVector<Operation *> ops(found.begin(), found.end());
  llvm::sort(ops, std::mem_fn(&Operation::isBeforeInBlock));
  return ops;
}

/// Clones the ops into `body`, and returns what its arguments stand for.
SmallVector<Value> StepWriter::fill(Block &body, const Group &group,
                                    const Sources &sources, IRMapping &inside) {
  SmallVector<Value> inputs;
  auto addArgument = [&](Value value) {
    inputs.push_back(value);
    return body.addArgument(value.getType(), value.getLoc());
  };
  auto isOutside = [&](Value value) { return sources.contains(value); };
  for (Operation *op : collectOps(group, isOutside)) {
    Operation *copy = op->clone(inside);
    body.push_back(copy);
    copy->removeDiscardableAttr(placeName);
    for (OpOperand &operand : copy->getOpOperands()) {
      Value value = op->getOperand(operand.getOperandNumber());
      // What a scatter writes into is an argument that nothing else uses.
      if (isScatterInput(operand)) {
        operand.set(addArgument(value));
        continue;
      }
      if (!inside.contains(value))
        inside.map(value, addArgument(value));
      operand.set(inside.lookup(value));
    }
  }
  return inputs;
}

ArrayAttr StepWriter::explainCuts(unsigned number, ValueRange inputs,
                                  const Sources &sources) {
  SmallVector<Attribute> cuts;
  for (auto [position, input] : llvm::enumerate(inputs)) {
    const segmentation::Node *source = sources.lookup(input);
    StringRef reason;
    if (input.getDefiningOp<CutOp>())
      reason = "the program cuts here";
    else if (source && source->kind != segmentation::Node::Host)
      reason = describe(
          grouping.refusals.at({number, grouping.groupOf[source->index]}));
    else if (!source &&
             outside.lookupOrDefault(input).getDefiningOp<SegmentOp>())
      reason = describe(Refusal::Scatter);
    else
      continue;
    cuts.push_back(
        builder.getStringAttr("operand " + Twine(position) + ": " + reason));
  }
  return cuts.empty() ? nullptr : builder.getArrayAttr(cuts);
}

void StepWriter::writeSegment(unsigned number) {
  const Group &group = grouping.groups[number];
  Sources sources = findSources(number);
  auto body = std::make_unique<Block>();
  IRMapping inside;
  SmallVector<Value> inputs = fill(*body, group, sources, inside);

  SmallVector<Value> results;
  for (const Anchor &anchor : group.plan.anchors) {
    inside.lookup(anchor.node->op)->setDiscardableAttr(placeName, anchor.place);
    if (anchor.isStored)
      results.push_back(anchor.node->op->getResult(0));
  }
  auto mapAll = [](ValueRange values, const IRMapping &mapping) {
    return llvm::map_to_vector(
        values, [&](Value value) { return mapping.lookupOrDefault(value); });
  };
  Location loc = results.back().getLoc();
  auto atEnd = OpBuilder(builder.getContext());
  atEnd.setInsertionPointToEnd(body.get());
  YieldOp::create(atEnd, loc, mapAll(results, inside));

  auto segment = SegmentOp::create(builder, loc, ValueRange(results).getTypes(),
                                   mapAll(inputs, outside),
                                   explainCuts(number, inputs, sources));
  segment.getRegion().push_back(body.release());
  outside.map(results, segment.getResults());
}

namespace {
struct SegmentPass final : impl::SegmentPassBase<SegmentPass> {
  void runOnOperation() override {
    func::FuncOp func = getOperation();
    if (isKernel(func))
      return;
    if (failed(verifyProgram(func)))
      return signalPassFailure();
    Block &body = func.front();
    eraseDeadOps(body);
    splitOps(func);

    Graph graph(func);
    Grouping grouping = groupNodes(graph);
    Block steps;
    StepWriter writer(&getContext(), grouping, steps);
    for (unsigned number : orderSteps(graph, grouping))
      writer.write(number);
    body.clear();
    body.getOperations().splice(body.end(), steps.getOperations());
  }
};
} // namespace
} // namespace fuser::fusion
