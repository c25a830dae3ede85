//===- Schedule.cpp - Give each kernel a schedule and its guards ----------===//

#include "fuser/Dialect/Fusion/IR/Signature.h"
#include "fuser/Dialect/Fusion/Transforms/Passes.h"
#include "fuser/Schedule/Accesses.h"
#include "fuser/Schedule/Scheduler.h"

#include "mlir/IR/BuiltinOps.h"

using namespace mlir;

namespace fuser::fusion {
#define GEN_PASS_DEF_SCHEDULEPASS
#include "fuser/Dialect/Fusion/Transforms/Passes.h.inc"

namespace {
struct SchedulePass final : impl::SchedulePassBase<SchedulePass> {
  using Base::Base;

  void runOnOperation() override {
    if (failed(verifyDevice()))
      return signalPassFailure();
    Example values;
    for (StringRef entry : example) {
      auto [name, number] = entry.split('=');
      if (number.getAsInteger(10, values[name])) {
        emitError(getOperation().getLoc(), "expected an example such as ")
            << "s0=1024, got '" << entry << "'";
        return signalPassFailure();
      }
    }
    for (func::FuncOp func : getOperation().getOps<func::FuncOp>())
      if (isKernel(func) && failed(schedule(func, values)))
        return signalPassFailure();
  }

  LogicalResult verifyDevice() {
    constexpr int maxMultiprocessors = 1 << 16, leastShared = 48 << 10,
                  mostShared = 1 << 24;
    if (multiprocessors >= 1 && multiprocessors <= maxMultiprocessors &&
        sharedBytes >= leastShared && sharedBytes <= mostShared &&
        maxCluster <= ScheduleAttr::maxCluster &&
        llvm::isPowerOf2_32(maxCluster) && maxCluster > 0)
      return success();
    return emitError(getOperation().getLoc(), "expected a device with 1 to ")
           << maxMultiprocessors << " multiprocessors, " << leastShared
           << " to " << mostShared << " shared bytes, and a power of two up to "
           << ScheduleAttr::maxCluster << " for max-cluster";
  }

  LogicalResult schedule(func::FuncOp kernel, Example values) {
    auto schedule = kernel->getAttrOfType<ScheduleAttr>(scheduleName);
    std::unique_ptr<KernelGraph> graph =
        schedule ? KernelGraph::expand(kernel, schedule.getTile(),
                                       schedule.getOnline())
                 : KernelGraph::expand(kernel);
    if (PlaceAttr tile = graph && !schedule ? findTile(*graph) : nullptr)
      graph = KernelGraph::expand(kernel, tile);
    if (!graph)
      return failure();
    bool hasExample = !values.empty();
    // The launches of a batch must agree on the variant, whatever their sizes.
    if (kernel->hasAttr(batchName))
      for (Attribute name : kernel->getAttrOfType<ArrayAttr>(kernelName))
        values.erase(cast<StringAttr>(name));
    if (hasExample)
      for (unsigned operand :
           llvm::seq(kernel.getNumArguments() + kernel.getNumResults()))
        values.try_emplace(getAddressSymbol(&getContext(), operand).str(), 0);

    Guards guards(kernel, std::move(values));
    DeviceLimits device{multiprocessors, sharedBytes, maxCluster};
    auto pick = [&] {
      return forceSeed ? drawSchedule(*graph, guards, device, forceSeed)
                       : chooseSchedule(*graph, guards, device);
    };
    if (!schedule) {
      schedule = pick();
      // Where registers hold the row, a second sweep costs less than rescaling.
      if (graph->sweeps.size() > 1 &&
          (forceSeed ? forceSeed % 2 : !schedule.getHeld())) {
        auto online = KernelGraph::expand(kernel, {}, /*isOnline=*/true);
        if (online->sweeps.size() < graph->sweeps.size()) {
          graph = std::move(online);
          schedule = pick();
        }
      }
    }
    addGuards(*graph, schedule, guards);
    kernel->setAttr(scheduleName, schedule);
    kernel->setAttr(guardsName, guards.getAttr(&getContext()));
    return verifySchedule(*graph, schedule, guards);
  }
};
} // namespace
} // namespace fuser::fusion
