//===- Context.cpp - The MLIR context of the process ----------------------===//

#include "fuser/Jit/Context.h"

#include "fuser/Dialect/HostIR/IR/HostIROps.h"
#include "fuser/Target/PTX/Passes.h"

#include "llvm/Support/ThreadPool.h"

using namespace mlir;

namespace fuser {
namespace {

/// A context is thread-safe only if it has a pool. This one runs each task on
/// the thread that asks, so no thread of MLIR's stays in the user's process.
class CallingThreads final : public llvm::ThreadPoolInterface {
public:
  void wait() override {}
  void wait(llvm::ThreadPoolTaskGroup &) override {}
  unsigned getMaxConcurrency() const override { return 1; }

private:
  void asyncEnqueue(llvm::unique_function<void()> task,
                    llvm::ThreadPoolTaskGroup *) override {
    task();
  }
};

struct JitContext {
  JitContext() {
    DialectRegistry registry;
    registerDialects(registry);
    context.appendDialectRegistry(registry);
    // Loading a dialect later would race with other threads.
    context.loadAllAvailableDialects();
    context.setThreadPool(threads);
    context.printOpOnDiagnostic(false);
  }

  CallingThreads threads;
  MLIRContext context{MLIRContext::Threading::DISABLED};
};

} // namespace

void registerDialects(DialectRegistry &registry) {
  registry.insert<func::FuncDialect, fusion::FusionDialect,
                  hostir::HostIRDialect>();
  registerTargetDialects(registry);
}

MLIRContext &jitContext() {
  // Never destroyed, since a static `Function` may outlive it.
  static auto *shared = new JitContext;
  return shared->context;
}

} // namespace fuser
