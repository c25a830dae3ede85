//===- KernelImage.cpp - From the LLVM dialect to PTX or bitcode ----------===//
//
// 1. Translate to LLVM IR, and link the libdevice functions that it calls.
// 2. Inline them and clean up.
// 3. Write PTX, or for the emulator the IR that would become PTX.
//
//===----------------------------------------------------------------------===//

#include "fuser/Target/PTX/KernelImage.h"

#include "Libdevice.h"
#include "fuser/Support/DiagnosticCapture.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Target/LLVMIR/Export.h"
#include "llvm/Bitcode/BitcodeWriter.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/IR/Module.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Support/TargetSelect.h"
#include "llvm/Target/TargetMachine.h"

namespace fuser {
namespace {

struct Architecture {
  int computeCapability;
  const char *chip, *ptxVersion;
};

/// PTX runs on later GPUs too, so each takes the last entry not above it.
constexpr std::array<Architecture, 6> architectures{{
    {80, "sm_80", "+ptx80"},
    {86, "sm_86", "+ptx80"},
    {89, "sm_89", "+ptx80"},
    {90, "sm_90", "+ptx80"},
    {100, "sm_100", "+ptx86"},
    {120, "sm_120", "+ptx87"},
}};

/// Kernels come unrolled and vectorized, and ptxas optimizes them again, so
/// most of O2 would only cost time. The first step works on libdevice's
/// functions before inlining multiplies them.
constexpr llvm::StringLiteral pipeline =
    "function(sroa,early-cse,simplifycfg),always-inline,globaldce,"
    "function(early-cse<memssa>,instcombine<no-verify-fixpoint>,simplifycfg,"
    "loop-mssa(loop-rotate,licm),early-cse,simplifycfg,adce)";

Result<Architecture> selectArchitecture(int computeCapability) {
  auto later = llvm::partition_point(architectures, [&](Architecture known) {
    return known.computeCapability <= computeCapability;
  });
  if (later == architectures.begin())
    return makeError(ErrorKind::Device, "expected ", later->chip,
                     " or later, got sm_", computeCapability);
  return *std::prev(later);
}

std::unique_ptr<llvm::TargetMachine> createMachine(Architecture architecture) {
  llvm::Triple triple("nvptx64-nvidia-cuda");
  static const llvm::Target *target = [&] {
    LLVMInitializeNVPTXTargetInfo();
    LLVMInitializeNVPTXTarget();
    LLVMInitializeNVPTXTargetMC();
    LLVMInitializeNVPTXAsmPrinter();
    std::string unused;
    return llvm::TargetRegistry::lookupTarget(triple, unused);
  }();
  llvm::TargetOptions options;
  // Every add and multiply then says `.rn`, which also stops ptxas from fusing.
  options.AllowFPOpFusion = llvm::FPOpFusion::Strict;
  return std::unique_ptr<llvm::TargetMachine>(target->createTargetMachine(
      triple, architecture.chip, architecture.ptxVersion, options, {}));
}

bool isKernel(const llvm::Function &function) {
  return function.getCallingConv() == llvm::CallingConv::PTX_Kernel &&
         !function.isDeclaration();
}

/// Leaves only the kernel visible, and marks other functions for inlining,
/// except the slow paths that libdevice keeps out of line.
void internalize(llvm::Module &module) {
  for (llvm::GlobalObject &global : module.global_objects()) {
    if (global.isDeclaration())
      continue;
    global.setName(toIdentifier(global.getName()));
    auto *function = llvm::dyn_cast<llvm::Function>(&global);
    if (function && isKernel(*function))
      continue;
    global.setLinkage(llvm::GlobalValue::InternalLinkage);
    if (function && !function->hasFnAttribute(llvm::Attribute::NoInline))
      function->addFnAttr(llvm::Attribute::AlwaysInline);
  }
}

void optimize(llvm::Module &module, llvm::TargetMachine &machine) {
  llvm::PassBuilder builder(&machine);
  llvm::LoopAnalysisManager loops;
  llvm::FunctionAnalysisManager functions;
  llvm::CGSCCAnalysisManager callGraphs;
  llvm::ModuleAnalysisManager modules;
  builder.registerLoopAnalyses(loops);
  builder.registerFunctionAnalyses(functions);
  builder.registerCGSCCAnalyses(callGraphs);
  builder.registerModuleAnalyses(modules);
  builder.crossRegisterProxies(loops, functions, callGraphs, modules);

  llvm::ModulePassManager passes;
  llvm::cantFail(builder.parsePassPipeline(passes, pipeline));
  passes.run(module, modules);
}

std::string serialize(llvm::Module &module, llvm::TargetMachine &machine,
                      CodeFormat format) {
  llvm::SmallString<0> code;
  llvm::raw_svector_ostream stream(code);
  if (format == CodeFormat::Bitcode) {
    llvm::WriteBitcodeToFile(module, stream);
  } else {
    llvm::legacy::PassManager passes;
    machine.addPassesToEmitFile(passes, stream, nullptr,
                                llvm::CodeGenFileType::AssemblyFile);
    passes.run(module);
  }
  return std::string(code);
}

} // namespace

std::string toIdentifier(std::string_view symbol) {
  std::string name(symbol);
  std::ranges::replace_if(name, std::not_fn(llvm::isAlnum), '_');
  // `WARP_SZ` is the one name that PTX predefines without a `%`.
  bool valid = !name.empty() && name != "_" && name != "WARP_SZ" &&
               !llvm::isDigit(name[0]);
  return valid ? name : "k" + name;
}

Result<KernelImage> emitGpuModule(mlir::Operation *gpuModule,
                                  const DeviceInfo &device) {
  Result<Architecture> architecture =
      selectArchitecture(device.computeCapability);
  FUSER_CHECK(architecture);
  std::unique_ptr<llvm::TargetMachine> machine = createMachine(*architecture);

  llvm::LLVMContext context;
  context.setDiscardValueNames(true);
  DiagnosticCapture diagnostics(gpuModule->getContext());
  std::unique_ptr<llvm::Module> module =
      mlir::translateModuleToLLVMIR(gpuModule, context);
  if (!module)
    return diagnostics.toError(ErrorKind::InvalidProgram);
  if (auto kernels = llvm::count_if(*module, isKernel); kernels != 1)
    return makeError(ErrorKind::InvalidProgram,
                     "expected one kernel in the gpu.module, got ", kernels);
  module->setTargetTriple(machine->getTargetTriple());
  module->setDataLayout(machine->createDataLayout());

  FUSER_CHECK(linkLibdevice(*module, architecture->computeCapability));
  internalize(*module);
  optimize(*module, *machine);
  return KernelImage{llvm::find_if(*module, isKernel)->getName().str(),
                     serialize(*module, *machine, device.format)};
}

Result<KernelImage> emitKernelImage(mlir::ModuleOp lowered,
                                    const DeviceInfo &device) {
  auto modules = lowered.getOps<mlir::gpu::GPUModuleOp>();
  if (!llvm::hasSingleElement(modules))
    return makeError(ErrorKind::InvalidProgram, "expected one gpu.module, got ",
                     llvm::range_size(modules));
  return emitGpuModule(*modules.begin(), device);
}

} // namespace fuser
