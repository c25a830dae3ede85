//===- FusionToGPU.cpp - From scheduled kernels to the gpu dialect --------===//

#include "Emitter.h"
#include "fuser/Conversion/Passes.h"
#include "fuser/Dialect/Fusion/IR/Signature.h"
#include "fuser/Schedule/Scheduler.h"

#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/Dominance.h"
#include "mlir/Transforms/CSE.h"

using namespace mlir;
using namespace fuser::fusion;

namespace fuser {
#define GEN_PASS_DEF_CONVERTFUSIONTOGPUPASS
#include "fuser/Conversion/Passes.h.inc"

static LogicalResult convertKernel(func::FuncOp kernel, int computeCapability) {
  auto schedule = kernel->getAttrOfType<ScheduleAttr>(scheduleName);
  if (!schedule)
    return kernel.emitError("expected a kernel with a ")
           << scheduleName << ", which --fusion-schedule adds";
  std::unique_ptr<KernelGraph> graph =
      KernelGraph::expand(kernel, schedule.getTile(), schedule.getOnline());
  Guards guards(kernel);
  if (!graph || failed(verifySchedule(*graph, schedule, guards)))
    return failure();

  IRRewriter rewriter(kernel);
  auto module =
      gpu::GPUModuleOp::create(rewriter, kernel.getLoc(), kernel.getName());
  KernelBuilder builder(module, schedule.getIndexBits(), computeCapability);
  emitKernel(builder, *graph, schedule, guards);
  gpu::GPUFuncOp func = builder.finish();

  func.setKnownBlockSizeAttr(rewriter.getDenseI32ArrayAttr(
      {static_cast<int32_t>(schedule.getThreads()), 1, 1}));
  if (schedule.getCluster() > 1)
    func->setAttr(clusterName,
                  rewriter.getI64IntegerAttr(schedule.getCluster()));
  if (schedule.getOccupancy())
    func->setAttr(NVVM::NVVMDialect::getMinctasmAttrName(),
                  rewriter.getI32IntegerAttr(schedule.getOccupancy()));
  func->setAttr(guardsName, guards.getAttr(kernel.getContext()));
  func->setAttr(kernelName, kernel->getAttr(kernelName));
  if (Attribute capacity = kernel->getAttr(batchName))
    func->setAttr(batchName, capacity);
  kernel.erase();

  DominanceInfo dominance;
  eliminateCommonSubExpressions(rewriter, dominance, func);
  return success();
}

namespace {
struct ConvertFusionToGPUPass final
    : impl::ConvertFusionToGPUPassBase<ConvertFusionToGPUPass> {
  using Base::Base;

  void runOnOperation() override {
    for (func::FuncOp func :
         llvm::make_early_inc_range(getOperation().getOps<func::FuncOp>()))
      if (isKernel(func) && failed(convertKernel(func, computeCapability)))
        return signalPassFailure();
  }
};
} // namespace
} // namespace fuser
