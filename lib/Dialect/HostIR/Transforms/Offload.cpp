//===- Offload.cpp - Write evictions into host functions ------------------===//
//
// 1. Add spare recipes, and follow the function's steps into a dataflow, as the
//    runtime does.
// 2. Ask the runtime's planner for actions: an eviction in every gap, or with
//    a budget the fastest plan that fits.
// 3. Write the function anew from those actions.
//
//===----------------------------------------------------------------------===//

#include "ActionWriter.h"
#include "Spares.h"
#include "fuser/Dialect/HostIR/Transforms/BufferLifetimes.h"
#include "fuser/Dialect/HostIR/Transforms/Passes.h"
#include "fuser/Support/Location.h"

#include "mlir/IR/BuiltinOps.h"

using namespace mlir;

namespace fuser::hostir {
#define GEN_PASS_DEF_OFFLOADPASS
#include "fuser/Dialect/HostIR/Transforms/Passes.h.inc"

namespace {

/// Gives the planner the static sizes of a function.
class Measurer {
public:
  Measurer(func::FuncOp function, const HostFlow &host, const CostModel &model,
           int64_t granularity, int64_t matmulWorkspace)
      : host(host), facts(function), model(model), granularity(granularity),
        matmulWorkspace(matmulWorkspace) {}

  LogicalResult fill(memory::Problem &problem) {
    for (mlir::Value buffer : host.buffers)
      if (!getBytes(buffer))
        return emitError(buffer.getLoc(),
                         "expected static sizes for a budget, got ")
               << buffer.getType();
    for (auto [content, bytes] : llvm::zip(host.flow.contents, problem.bytes))
      if (content.isOwned)
        bytes = memory::charge(
            getBytes(host.buffers[content.buffer]).value_or(0), granularity);
    for (auto [step, cost] : llvm::zip(host.steps, problem.costs))
      if (step && !isa<func::ReturnOp>(step))
        cost = measure(step);
    problem.describe = [&](memory::TaskId task) -> std::string {
      if (task == 0 || task + 1 == host.steps.size())
        return task == 0 ? "the donated arguments" : "the results";
      Operation *step = host.steps[task];
      return step->getName().getStringRef().str() + " at " +
             describeLocation(step->getLoc());
    };
    return success();
  }

private:
  std::optional<int64_t> getBytes(mlir::Value value) {
    auto type = dyn_cast<BufferType>(value.getType());
    return type ? hostir::getBytes(type, facts).getConstant() : 0;
  }

  memory::Problem::Cost measure(CallOp call, double traffic) {
    auto evaluate = [](fusion::Size size) {
      return std::max<int64_t>(size ? size.getConstant().value_or(0) : 0, 0);
    };
    auto types = call.getOperandTypes();
    auto first = llvm::find_if(types, llvm::IsaPred<BufferType>);
    return {memory::charge(evaluate(call.getWorkspaceAttr()), granularity),
            model.secondsToRun(
                traffic, static_cast<double>(evaluate(call.getFlopsAttr())),
                first == types.end()
                    ? DType::F32
                    : cast<BufferType>(*first).getTensor().getDType())};
  }

  memory::Problem::Cost measure(Operation *step) {
    if (isa<SuspendOp>(step))
      return {};
    double traffic = 0;
    for (ValueRange values :
         {ValueRange(step->getOperands()), ValueRange(step->getResults())})
      for (mlir::Value value : values)
        traffic += static_cast<double>(getBytes(value).value_or(0));
    if (auto call = dyn_cast<CallOp>(step))
      return measure(call, traffic);
    auto matmul = dyn_cast<MatmulOp>(step);
    if (!matmul)
      return {0, model.secondsToRun(traffic)};
    fusion::TensorType output = matmul.getOutput().getType().getTensor();
    fusion::Size flops = output.getNumElements() *
                         matmul.getLhs().getType().getShape().back() * 2;
    return {memory::charge(matmulWorkspace, granularity),
            model.secondsToRun(
                traffic, static_cast<double>(flops.getConstant().value_or(0)),
                output.getDType())};
  }

  const HostFlow &host;
  fusion::SizeFacts facts;
  const CostModel &model;
  int64_t granularity, matmulWorkspace;
};

struct OffloadPass final : impl::OffloadPassBase<OffloadPass> {
  using Base::Base;

  void runOnOperation() override {
    SymbolTable symbols(getOperation());
    // Atomic sums differ from run to run, and a compiled kernel may hold some.
    auto isRepeatable = [&](Operation *step) {
      if (auto call = dyn_cast<CallOp>(step))
        return call.getRepeatable();
      auto launch = dyn_cast<LaunchOp>(step);
      if (!launch)
        return isa<MatmulOp>(step);
      auto kernel =
          symbols.lookup<func::FuncOp>(launch.getSegmentAttr().getAttr());
      return kernel && llvm::none_of(kernel.getOps<fusion::ScatterOp>(),
                                     std::mem_fn(&fusion::ScatterOp::isAtomic));
    };
    SpareWriter spares(symbols);
    for (func::FuncOp function :
         llvm::to_vector(getOperation().getOps<func::FuncOp>())) {
      if (!isHostFunction(function))
        continue;
      if (failed(verifyLifetimes(function)))
        return signalPassFailure();
      if (function.getOps<RecipeOp>().empty())
        spares.addSpares(function);
      HostFlow host(function, isRepeatable);
      if (budget.empty())
        writeActions(function, host, memory::evictAllIdle(host.flow),
                     /*asCandidates=*/true);
      else if (failed(decide(function, host)))
        return signalPassFailure();
    }
    spares.eraseUnused();
  }

  LogicalResult decide(func::FuncOp function, const HostFlow &host) {
    Location loc = function.getLoc();
    Result<size_t> bytes = parseBytes(budget.getValue());
    if (!bytes)
      return emitError(loc, bytes.error().message);
    if (granularity < 1 || matmulWorkspace < 0)
      return emitError(
          loc, "expected a positive granularity, and a workspace of 0 or more");
    Budget limit{*bytes, reorder, recompute, offload};
    if (linkSpeed.hasValue())
      limit.costs.linkBytesPerSecond = linkSpeed;

    memory::Problem problem(host.flow);
    Measurer measurer(function, host, limit.costs, granularity,
                      matmulWorkspace);
    if (failed(measurer.fill(problem)))
      return failure();
    Result<memory::Schedule> schedule = memory::plan(problem, limit, SIZE_MAX);
    if (!schedule)
      return emitError(loc, schedule.error().message);
    writeActions(function, host, schedule->actions, /*asCandidates=*/false);
    return success();
  }
};

} // namespace
} // namespace fuser::hostir
