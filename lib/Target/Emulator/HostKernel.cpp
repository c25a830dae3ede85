//===- HostKernel.cpp - A kernel compiled for the host --------------------===//

#include "HostKernel.h"

#include "Grid.h"
#include "Retarget.h"
#include "Twins.h"
#include "fuser/Target/PTX/Backend.h"

#include "llvm/Bitcode/BitcodeReader.h"
#include "llvm/ExecutionEngine/Orc/AbsoluteSymbols.h"
#include "llvm/ExecutionEngine/Orc/CompileUtils.h"
#include "llvm/ExecutionEngine/Orc/LLJIT.h"
#include "llvm/Support/TargetSelect.h"
#include "llvm/TargetParser/Host.h"

using namespace llvm;

namespace fuser::emulator {
namespace {

template <typename T>
Result<T> toResult(Expected<T> expected, ErrorKind kind = ErrorKind::Device) {
  if (!expected)
    return makeError(kind, "the emulator cannot load the kernel: ",
                     llvm::toString(expected.takeError()));
  return std::move(*expected);
}

/// The baseline CPU, so that results do not depend on the machine: newer ones
/// have bf16 instructions that flush subnormals. Most kernels run once, on
/// little data, so optimizing would not pay.
orc::JITTargetMachineBuilder describeHost() {
  orc::JITTargetMachineBuilder host{Triple(sys::getProcessTriple())};
  host.setCodeGenOptLevel(CodeGenOptLevel::None);
  host.setRelocationModel(Reloc::PIC_);
  host.setCodeModel(CodeModel::Small);
  host.getOptions().AllowFPOpFusion = FPOpFusion::Strict;
  return host;
}

/// Never destroyed, since kernels may live in static objects.
Result<orc::LLJIT *> createLinker() {
  InitializeNativeTarget();
  InitializeNativeTargetAsmPrinter();
  auto linker = toResult(orc::LLJITBuilder()
                             .setJITTargetMachineBuilder(describeHost())
                             .setPlatformSetUp(orc::setUpInactivePlatform)
                             .create());
  FUSER_CHECK(linker);
  orc::SymbolMap routines;
  for (const Twin &routine : conversionRoutines())
    routines[(*linker)->mangleAndIntern(routine.name)] = {
        orc::ExecutorAddr(routine.address), JITSymbolFlags::Exported};
  cantFail((*linker)->getMainJITDylib().define(
      orc::absoluteSymbols(std::move(routines))));
  return linker->release();
}

struct CompiledKernel {
  KernelInterface interface;
  std::unique_ptr<MemoryBuffer> object;
};

Result<CompiledKernel> compile(const KernelImage &image, LLVMContext &context,
                               const std::string &entry) {
  auto machine = toResult(describeHost().createTargetMachine());
  FUSER_CHECK(machine);
  auto module = toResult(parseBitcodeFile({image.code, image.entry}, context));
  FUSER_CHECK(module);
  llvm::Function *kernel = (*module)->getFunction(image.entry);
  if (!kernel || kernel->getCallingConv() != CallingConv::PTX_Kernel)
    return makeError(ErrorKind::Device, "the image has no kernel named '",
                     image.entry, "'");
  Result<KernelInterface> interface = retarget(*kernel, **machine, entry);
  FUSER_CHECK(interface);
  auto object = toResult(orc::SimpleCompiler(**machine)(**module));
  FUSER_CHECK(object);
  return CompiledKernel{std::move(*interface), std::move(*object)};
}

class HostKernel final : public Kernel {
public:
  HostKernel(std::string name, KernelInterface interface,
             const DeviceState &device)
      : name(std::move(name)), interface(std::move(interface)), device(device) {
  }
  ~HostKernel() override {
    if (tracker)
      consumeError(tracker->remove());
  }

  Status link(orc::LLJIT &linker, std::unique_ptr<MemoryBuffer> object,
              StringRef entry) {
    tracker = linker.getMainJITDylib().createResourceTracker();
    cantFail(linker.addObjectFile(tracker, std::move(object)));
    Result<orc::ExecutorAddr> address = toResult(linker.lookup(entry));
    FUSER_CHECK(address);
    code = {address->toPtr<decltype(code.entry)>(), interface.sharedArrays};
    return {};
  }

  Status launch(const Launch &launch) const override {
    Status status = run(launch);
    if (status)
      return {};
    return makeError(status.error().kind, "kernel '", name,
                     "': ", status.error().message);
  }

private:
  Status verify(const Launch &launch) const {
    if (launch.blocks < 1 || launch.blocks > INT32_MAX || launch.threads < 1 ||
        launch.threads > maxThreads)
      return makeError(ErrorKind::Device, "expected 1 to ", INT32_MAX,
                       " blocks of 1 to ", maxThreads, " threads, got ",
                       launch.blocks, " of ", launch.threads);
    if (launch.cluster < 1 || launch.cluster > maxCluster ||
        launch.blocks % launch.cluster != 0)
      return makeError(ErrorKind::Device, "expected clusters of 1 to ",
                       maxCluster, " that divide ", launch.blocks,
                       " blocks, got ", launch.cluster);
    if (interface.threads && launch.threads != interface.threads)
      return makeError(ErrorKind::Device, "expected blocks of ",
                       interface.threads, " threads, got ", launch.threads);
    if (launch.parameters.size() != interface.parameterBytes)
      return makeError(ErrorKind::Device, "expected ", interface.parameterBytes,
                       " bytes of parameters, got ", launch.parameters.size());
    for (const MemoryRange &range : launch.accessible)
      FUSER_CHECK(device.heap.check(range.begin, range.end - range.begin));
    return {};
  }

  Status run(Launch launch) const {
    FUSER_CHECK(verify(launch));
    SmallVector<MemoryRange> ranges(launch.accessible.begin(),
                                    launch.accessible.end());
    std::span word = std::as_bytes(std::span(&device.statusWord, 1));
    ranges.push_back({word.data(), word.data() + word.size(), true});
    launch.accessible = ranges;
    return runGrid(code, launch, device.seed);
  }

  std::string name;
  KernelInterface interface;
  const DeviceState &device;
  orc::ResourceTrackerSP tracker;
  HostCode code{};
};

} // namespace

Result<std::unique_ptr<Kernel>> loadHostKernel(const KernelImage &image,
                                               const DeviceState &device) {
  static const Result<orc::LLJIT *> linker = createLinker();
  FUSER_CHECK(linker);
  // No kernel's own symbols have a dot in their names.
  static std::atomic<uint64_t> loaded = 0;
  std::string entry = "entry." + std::to_string(loaded++);

  auto ownedContext = std::make_unique<LLVMContext>();
  LLVMContext &context = *ownedContext;
  Result<CompiledKernel> compiled;
  FUSER_CHECK(runBackend(std::move(ownedContext),
                         [&] { compiled = compile(image, context, entry); }));
  FUSER_CHECK(compiled);
  auto kernel = std::make_unique<HostKernel>(
      image.entry, std::move(compiled->interface), device);
  FUSER_CHECK(kernel->link(**linker, std::move(compiled->object), entry));
  return kernel;
}

} // namespace fuser::emulator
