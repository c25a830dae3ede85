//===- Graph.cpp - The places where a program may be cut ------------------===//
//
// 1. Mark the values that host ops and scatters need in memory.
// 2. Walk forward, and build each op's expression from those of its operands.
//    An op floats if a cut after it could not pay, and is a node otherwise.
//    Expressions are bounded, so this takes linear time.
//
//===----------------------------------------------------------------------===//

#include "Graph.h"

#include "fuser/Dialect/Fusion/IR/Signature.h"
#include "fuser/Schedule/Placement.h"

using namespace mlir;

namespace fuser::fusion::segmentation {

namespace {

/// The most ops that a floating expression may have. Ops that only widen or
/// rearrange get more, so that the limit cuts before them.
constexpr unsigned maxFloatingOps = 32, maxWideningOps = 48;
/// The most values that it may read, which bounds the operands of a kernel.
constexpr size_t maxFloatingReads = 12;
/// An expression is cheap up to this many instructions, if it reads little more
/// than it would take to store.
constexpr double cheapInstructions = 12, cheapReadRatio = 1.25;

bool isHostOp(Operation *op) {
  return isStep(op) || isa<CutOp, func::ReturnOp>(op);
}

/// Whether the host can run the op too, without a launch.
bool isFreeOnHost(Operation *op) {
  return op->hasTrait<View>() || isa<ScalarOp, SizeOp>(op);
}

/// Whether the op is never a better place for a cut than its operand.
bool onlyWidens(Operation *op) {
  if (isa<CastOp, CopyOp>(op))
    return Estimates::getWidth(op->getResult(0)) >=
           Estimates::getWidth(op->getOperand(0));
  return op->hasTrait<View>() || op->getNumOperands() == 0 || isa<SplatOp>(op);
}

/// Whether a cut after the op's only user is as good as one after the op.
bool hasNarrowerUser(Operation *op) {
  Operation *user = *op->user_begin();
  return user->hasTrait<Elementwise>() &&
         Estimates::getWidth(user->getResult(0)) <=
             Estimates::getWidth(op->getResult(0)) &&
         llvm::all_equal(op->getUsers());
}

class GraphBuilder {
public:
  GraphBuilder(Graph &graph, func::FuncOp func)
      : graph(graph), estimates(graph.estimates), func(func) {}

  void build() {
    markMemory();
    for (BlockArgument argument : func.getArguments()) {
      Node &node = addNode(Node::Host, nullptr, {});
      node.isTemporary = false;
      nodes[argument] = &node;
      bindSymbols(argument.getType());
    }
    for (Operation &op : func.front())
      add(&op);
  }

private:
  void markMemory();
  bool needsOwnMemory(OpOperand &use);
  void add(Operation *op);
  Expression express(Operation *op);
  void keepOldValuesApart(ScatterOp scatter);
  bool floats(Operation *op, const Expression &expression);
  bool isStatistic(Operation *op, const Expression &expression);
  Node &addNode(Node::Kind kind, Operation *op, Expression expression);
  void addHostNode(Operation *op);
  void addKernelNode(Operation *op, Expression expression);
  void markResults(Node &terminator);
  void markSuspension(Node &suspend);
  bool bindSymbols(Type type);
  Read read(Value value) {
    return {value, nodes.at(value), nullptr, estimates.getBytes(value)};
  }

  Graph &graph;
  Estimates &estimates;
  func::FuncOp func;

  /// Ops whose results a kernel must store, and free ops that the host runs.
  DenseSet<Operation *> stored, onHost;
  /// A free op may be in both: on the host, and inlined in kernels.
  DenseMap<Value, Node *> nodes;
  DenseMap<Value, Expression> floating;

  DenseSet<StringAttr> boundSymbols;
  Node *lastCall = nullptr, *lastBarrier = nullptr;
  size_t firstAfterSuspend = 0;
};

void addEdge(Node *from, Node &to) {
  // A node's edges are added together, so a repeat is the source's latest.
  if (!from || (!from->successors.empty() && from->successors.back() == &to))
    return;
  from->successors.push_back(&to);
  to.predecessors.push_back(from);
}

} // namespace

/// Whether a view of another tensor's memory would have to be copied for `use`.
bool GraphBuilder::needsOwnMemory(OpOperand &use) {
  if (!isa<func::ReturnOp>(use.getOwner()))
    return isa<CutOp>(use.getOwner()) || isScatterInput(use);
  unsigned result = use.getOperandNumber();
  return getUpdatedArgument(func, result) ||
         getStatedStrides(getTensorType(use.get()),
                          func.getResultAttrDict(result));
}

void GraphBuilder::markMemory() {
  // The views of what some kernel computes element by element.
  DenseSet<Operation *> computedViews;
  for (Operation &op : func.front())
    if (Operation *source =
            op.hasTrait<View>() ? op.getOperand(0).getDefiningOp() : nullptr)
      if (source->hasTrait<View>()
              ? computedViews.contains(source)
              : !isHostOp(source) && !isa<ScatterOp>(source))
        computedViews.insert(&op);

  for (Operation &op : llvm::reverse(func.front())) {
    bool isHost =
        isHostOp(&op) || (onHost.contains(&op) && !stored.contains(&op));
    for (OpOperand &use : op.getOpOperands()) {
      Operation *source = use.get().getDefiningOp();
      if (!source || !(isHost || isScatterInput(use)))
        continue;
      bool isCopied = computedViews.contains(source) && needsOwnMemory(use);
      (isFreeOnHost(source) && !isCopied ? onHost : stored).insert(source);
    }
  }
}

void GraphBuilder::add(Operation *op) {
  if (isHostOp(op))
    return addHostNode(op);
  if (auto scatter = dyn_cast<ScatterOp>(op))
    keepOldValuesApart(scatter);
  Expression expression = express(op);
  if (stored.contains(op))
    return addKernelNode(op, std::move(expression));
  if (onHost.contains(op))
    addHostNode(op);
  if (floats(op, expression))
    floating[op->getResult(0)] = std::move(expression);
  else if (!onHost.contains(op))
    addKernelNode(op, std::move(expression));
}

Expression GraphBuilder::express(Operation *op) {
  Expression expression{.instructions = Estimates::getInstructions(op)};
  for (OpOperand &operand : op->getOpOperands()) {
    Value value = operand.get();
    bool isRepeat =
        op->hasTrait<Elementwise>() &&
        llvm::is_contained(
            op->getOperands().take_front(operand.getOperandNumber()), value);
    if (isRepeat || isScatterInput(operand))
      continue;
    auto addRead = [&](Read read) {
      if (isa<TensorType>(value.getType()))
        read.path = graph.paths.prepend(operand, read.path);
      if (llvm::none_of(expression.reads, [&](const Read &other) {
            return other.value == read.value && other.path == read.path;
          }))
        expression.reads.push_back(read);
    };
    auto inlined = floating.find(value);
    if (inlined == floating.end()) {
      addRead(read(value));
      continue;
    }
    llvm::for_each(inlined->second.reads, addRead);
    expression.numOps += inlined->second.numOps;
    expression.instructions += inlined->second.instructions;
  }
  // A thread computes a tensor of one element once, not for each of its own.
  if (estimates.getElements(getDomain(op)) == 1)
    expression.instructions = 0;
  return expression;
}

/// A scatter runs in place only if its kernel reads nothing else of its input.
/// So an operand that is computed from the input must not float into it.
void GraphBuilder::keepOldValuesApart(ScatterOp scatter) {
  Node *target = nodes.at(scatter.getInput())->buffer;
  for (Value operand : scatter->getOperands().drop_front()) {
    auto inlined = floating.find(operand);
    if (inlined == floating.end() || nodes.contains(operand) ||
        llvm::none_of(inlined->second.reads, [&](const Read &read) {
          return read.source->buffer == target;
        }))
      continue;
    addKernelNode(operand.getDefiningOp(), std::move(inlined->second));
    floating.erase(inlined);
  }
}

bool GraphBuilder::isStatistic(Operation *op, const Expression &expression) {
  return isa<ReduceOp>(op) ||
         llvm::any_of(expression.reads, [&](const Read &read) {
           return read.source->isStatistic &&
                  estimates.getElements(read.value) ==
                      estimates.getElements(op->getResult(0));
         });
}

bool GraphBuilder::floats(Operation *op, const Expression &expression) {
  if (onlyWidens(op))
    return expression.numOps <= maxWideningOps;
  if (isa<ReduceOp, CumsumOp, ScatterOp>(op) ||
      expression.numOps > maxFloatingOps ||
      expression.reads.size() > maxFloatingReads)
    return false;
  double elements = estimates.getElements(op->getResult(0));
  if (elements == 1 || hasNarrowerUser(op))
    return true;
  // Statistics are best finished where they are reduced, once for each row.
  if (expression.instructions > cheapInstructions ||
      isStatistic(op, expression))
    return false;
  double bytesRead = 0;
  for (const Read &read : expression.reads)
    bytesRead +=
        std::min(read.bytes, elements * Estimates::getWidth(read.value));
  return bytesRead <= cheapReadRatio * estimates.getBytes(op->getResult(0));
}

Node &GraphBuilder::addNode(Node::Kind kind, Operation *op,
                            Expression expression) {
  Node &node = graph.nodes.emplace_back();
  static_cast<Expression &>(node) = std::move(expression);
  node.kind = kind;
  node.index = graph.nodes.size() - 1;
  node.op = op;
  if (!op)
    return node;
  for (const Read &read : node.reads)
    addEdge(read.source, node);
  addEdge(lastBarrier, node);
  for (Value result : op->getResults()) {
    nodes[result] = &node;
    node.bytes += estimates.getBytes(result);
  }
  return node;
}

void GraphBuilder::addHostNode(Operation *op) {
  Expression expression;
  for (Value operand : op->getOperands())
    expression.reads.push_back(read(operand));
  Node &node = addNode(Node::Host, op, std::move(expression));
  if (isAlias(op))
    node.buffer = node.reads.front().source->buffer;
  if (isa<ExternalOp, func::ReturnOp>(op))
    addEdge(std::exchange(lastCall, &node), node);
  if (isa<func::ReturnOp>(op))
    markResults(node);
  if (isa<SuspendOp>(op))
    markSuspension(node);
  // Whatever follows a call that binds a symbol may need it.
  if (isa<ExternalOp>(op))
    for (Type type : op->getResultTypes())
      if (bindSymbols(type))
        lastBarrier = &node;
}

void GraphBuilder::addKernelNode(Operation *op, Expression expression) {
  Node &node = addNode(Node::Pointwise, op, std::move(expression));
  node.defaultPlace = getDefaultPlacement(op);
  node.elements = estimates.getElements(getDomain(op));
  node.isStatistic = isStatistic(op, node);
  if (isa<ReduceOp, CumsumOp>(op)) {
    node.kind = Node::Accumulation;
    node.hasInnerRows = hasInnerRows(op);
  }
  if (auto reduce = dyn_cast<ReduceOp>(op))
    node.reduction = graph.paths.ofReduction(reduce);
  if (auto scatter = dyn_cast<ScatterOp>(op)) {
    Node *input = nodes.at(scatter.getInput());
    node.kind = Node::Scatter;
    node.overwrites = input->buffer;
    addEdge(input, node);
  }
}

void GraphBuilder::markResults(Node &terminator) {
  for (auto [result, read] : llvm::enumerate(terminator.reads)) {
    Node *buffer = read.source->buffer;
    buffer->isTemporary = false;
    if (std::optional<unsigned> argument = getUpdatedArgument(func, result);
        argument && buffer->kind == Node::Pointwise)
      buffer->overwrites = &graph.nodes[*argument];
  }
}

/// Keeps each node on the side of the suspension where it was written.
void GraphBuilder::markSuspension(Node &suspend) {
  for (const Read &read : suspend.reads)
    read.source->buffer->isTemporary = false;
  for (size_t i = std::exchange(firstAfterSuspend, suspend.index);
       i < suspend.index; ++i)
    if (graph.nodes[i].op && graph.nodes[i].successors.empty())
      addEdge(&graph.nodes[i], suspend);
  lastBarrier = &suspend;
}

/// Whether the type has a symbol that no earlier one had.
bool GraphBuilder::bindSymbols(Type type) {
  size_t before = boundSymbols.size();
  if (auto tensor = dyn_cast<TensorType>(type))
    for (Size size : tensor.getShape())
      size.walkSymbols([&](StringAttr name) { boundSymbols.insert(name); });
  return boundSymbols.size() != before;
}

Graph::Graph(func::FuncOp func) : estimates(func) {
  GraphBuilder(*this, func).build();
}

} // namespace fuser::fusion::segmentation
