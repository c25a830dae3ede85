//===- ActionWriter.cpp - Write the planner's actions as IR ---------------===//
//
// The actions become a second block, which then replaces the first. A buffer is
// a new value each time that it is restored or recomputed, so views and sizes
// are made again where they are first needed.
//
//===----------------------------------------------------------------------===//

#include "ActionWriter.h"

#include "mlir/IR/IRMapping.h"
#include "llvm/ADT/SetVector.h"

using namespace mlir;

namespace fuser::hostir {
namespace {

using namespace memory;
using Kind = Action::Kind;

/// The tasks that recomputing an evicted content may repeat.
std::vector<bool> findRecipes(const Dataflow &flow, ArrayRef<Action> actions) {
  std::vector<bool> isRecipe(flow.tasks.size());
  auto mark = [&](ContentId content) {
    TaskId task = flow.contents[content].recipe;
    isRecipe[task] = flow.tasks[task].isRepeatable;
  };
  for (auto [kind, id] : actions)
    if (kind == Kind::Evict)
      mark(id);
  for (TaskId task : llvm::reverse(llvm::seq<TaskId>(flow.tasks.size())))
    if (isRecipe[task])
      llvm::for_each(flow.tasks[task].reads, mark);
  return isRecipe;
}

class ActionWriter {
public:
  ActionWriter(func::FuncOp function, const HostFlow &host, bool asCandidates)
      : function(function), host(host), flow(host.flow),
        asCandidates(asCandidates), builder(function.getContext()),
        values(flow.contents.size()), recipes(flow.tasks.size()),
        isRecipe(flow.tasks.size()), wholes(host.buffers.size()) {}

  void run(ArrayRef<Action> actions) {
    if (asCandidates)
      isRecipe = findRecipes(flow, actions);
    Block &source = function.front();
    Block *target =
        builder.createBlock(&function.getBody(), function.getBody().end());
    for (BlockArgument argument : source.getArguments())
      fixed.map(argument,
                target->addArgument(argument.getType(), argument.getLoc()));
    for (RequireOp require : source.getOps<RequireOp>())
      builder.clone(*require);
    for (auto [kind, id] : actions)
      write(kind, id);
    source.erase();
  }

private:
  void write(Kind kind, uint32_t id) {
    if (kind == Kind::Run) {
      writeTask(id);
      // Spares follow the task that they stand in for.
      for (TaskId next = id + 1;
           next < flow.tasks.size() && flow.tasks[next].isSpare; ++next)
        if (isRecipe[next])
          writeTask(next);
      return;
    }
    const Content &content = flow.contents[id];
    mlir::Value original = host.buffers[content.buffer], &value = values[id];
    Location loc = original.getLoc();
    auto type = cast<BufferType>(original.getType());
    if (kind == Kind::Allocate)
      value = AllocOp::create(builder, loc, type);
    else if (kind == Kind::Free)
      DeallocOp::create(builder, loc, value);
    else if (kind == Kind::Load)
      value = RestoreOp::create(builder, loc, type, value);
    else if (kind == Kind::Evict)
      value = EvictOp::create(builder, loc, builder.getType<TicketType>(type),
                              value, recipes[content.recipe], asCandidates);
  }

  void writeTask(TaskId id) {
    const Task &task = flow.tasks[id];
    for (ContentId read : task.reads)
      wholes[flow.contents[read].buffer] = values[read];
    for (ContentId written : task.writes) {
      const Content &content = flow.contents[written];
      if (content.previous != none)
        values[written] = values[content.previous];
      wholes[content.buffer] = values[written];
    }

    if (Operation *original = host.steps[id]) {
      Operation *step = original->clone();
      for (OpOperand &operand : step->getOpOperands())
        operand.set(remap(operand.get()));
      fixed.map(original->getResults(), step->getResults());
      insert(step, id);
    }
    for (ContentId written : task.writes)
      if (const Content &content = flow.contents[written];
          content.isOwned && task.kind != Task::Kind::Compute)
        values[written] = fixed.lookup(host.buffers[content.buffer]);
  }

  void insert(Operation *step, TaskId id) {
    if (!isRecipe[id] || isa<CallOp>(step)) {
      builder.insert(step);
      return;
    }
    llvm::SmallSetVector<mlir::Value, 4> sources;
    for (ContentId read : flow.tasks[id].reads)
      if (mlir::Value source = recipes[flow.contents[read].recipe])
        sources.insert(source);
    auto recipe =
        RecipeOp::create(builder, step->getLoc(), builder.getType<RecipeType>(),
                         sources.getArrayRef(), flow.tasks[id].isSpare);
    recipe.getRegion().emplaceBlock().push_back(step);
    recipes[id] = recipe;
  }

  /// The new value for an operand of the task at hand.
  mlir::Value remap(mlir::Value original) {
    SmallVector<ViewOp> chain;
    while (auto view = original.getDefiningOp<ViewOp>()) {
      chain.push_back(view);
      original = view.getSource();
    }
    mlir::Value value = wholes[host.numbers.at(original)];
    if (!value && !fixed.contains(original))
      builder.clone(*original.getDefiningOp(), fixed);
    if (!value)
      value = fixed.lookup(original);

    for (ViewOp view : llvm::reverse(chain)) {
      mlir::Value &known = views[{value, view}];
      if (!known)
        known = ViewOp::create(builder, view.getLoc(), view.getType(), value,
                               view.getOffset());
      value = known;
    }
    return value;
  }

  func::FuncOp function;
  const HostFlow &host;
  const Dataflow &flow;
  bool asCandidates;
  OpBuilder builder;

  /// By owned content, its buffer or else its ticket.
  std::vector<mlir::Value> values;
  /// By task.
  std::vector<mlir::Value> recipes;
  std::vector<bool> isRecipe;
  /// By owned buffer, the one that the task at hand uses.
  std::vector<mlir::Value> wholes;
  /// Arguments, scalars and the results of calls.
  IRMapping fixed;
  DenseMap<std::pair<mlir::Value, Operation *>, mlir::Value> views;
};

} // namespace

void writeActions(func::FuncOp function, const HostFlow &host,
                  ArrayRef<Action> actions, bool asCandidates) {
  ActionWriter(function, host, asCandidates).run(actions);
}

} // namespace fuser::hostir
