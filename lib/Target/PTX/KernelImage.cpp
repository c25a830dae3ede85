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
#include "fuser/Target/PTX/Backend.h"

#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Target/LLVMIR/Export.h"
#include "llvm/Bitcode/BitcodeWriter.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/IR/Module.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/TargetSelect.h"
#include "llvm/Target/TargetMachine.h"

namespace fuser {
namespace {

/// PTX runs on later GPUs too, so each takes the last entry not above it.
constexpr std::array knownCapabilities{80, 86, 89, 90, 100, 120};

/// Kernels come unrolled and vectorized, and ptxas optimizes them again, so
/// most of O2 would only cost time. The first step works on libdevice's
/// functions before inlining multiplies them.
constexpr llvm::StringLiteral pipeline =
    "function(sroa,early-cse,simplifycfg),always-inline,globaldce,"
    "function(early-cse<memssa>,instcombine<no-verify-fixpoint>,simplifycfg,"
    "loop-mssa(loop-rotate,licm),early-cse,simplifycfg,adce)";

Result<int> selectCapability(int actual) {
  const auto *later = llvm::upper_bound(knownCapabilities, actual);
  if (later == knownCapabilities.begin())
    return makeError(ErrorKind::Device, "expected sm_", *later,
                     " or later, got sm_", actual);
  return *std::prev(later);
}

std::unique_ptr<llvm::TargetMachine> createMachine(int capability) {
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
      triple, "sm_" + std::to_string(capability), "+ptx87", options, {}));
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

/// ptxas loses the sign of a negated operand when it merges two integer minima
/// or maxima into one instruction. It does not see a negation in `~x + 1`.
std::string spellOutNegations(llvm::StringRef ptx) {
  constexpr llvm::StringLiteral negation = "\tneg.s32 \t";
  std::string code;
  while (true) {
    auto [before, after] = ptx.split(negation);
    code += before;
    if (after.empty())
      return code;
    auto [operands, rest] = after.split(';');
    code += llvm::formatv("\tnot.b32 \t{0};\n\tadd.s32 \t{1}, {1}, 1;",
                          operands, operands.split(',').first);
    ptx = rest;
  }
}

std::string serialize(llvm::Module &module, llvm::TargetMachine &machine,
                      CodeFormat format) {
  llvm::SmallString<0> code;
  llvm::raw_svector_ostream stream(code);
  if (format == CodeFormat::Bitcode) {
    llvm::WriteBitcodeToFile(module, stream);
    return std::string(code);
  }
  llvm::legacy::PassManager passes;
  machine.addPassesToEmitFile(passes, stream, nullptr,
                              llvm::CodeGenFileType::AssemblyFile);
  passes.run(module);
  return spellOutNegations(code);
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
  Result<int> capability = selectCapability(device.computeCapability);
  FUSER_CHECK(capability);
  std::unique_ptr<llvm::TargetMachine> machine = createMachine(*capability);

  auto context = std::make_unique<llvm::LLVMContext>();
  context->setDiscardValueNames(true);
  DiagnosticCapture diagnostics(gpuModule->getContext());
  // The context owns its modules.
  llvm::Module *module =
      mlir::translateModuleToLLVMIR(gpuModule, *context).release();
  if (!module)
    return diagnostics.toError(ErrorKind::InvalidProgram);
  if (auto kernels = llvm::count_if(*module, isKernel); kernels != 1)
    return makeError(ErrorKind::InvalidProgram,
                     "expected one kernel in the gpu.module, got ", kernels);
  module->setTargetTriple(machine->getTargetTriple());
  module->setDataLayout(machine->createDataLayout());

  FUSER_CHECK(linkLibdevice(*module, *capability));
  internalize(*module);
  KernelImage image{llvm::find_if(*module, isKernel)->getName().str(), {}};
  FUSER_CHECK(runBackend(std::move(context), [&] {
    runPasses(*module, pipeline, machine.get());
    image.code = serialize(*module, *machine, device.format);
  }));
  return image;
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
