//===- LowerToNvvm.cpp - From the gpu dialect to LLVM and NVVM ------------===//
//
// Upstream's pipeline for this has a dozen passes. Kernels compile while a call
// waits, so this pass applies the same patterns in a single conversion.
//
//===----------------------------------------------------------------------===//

#include "BatchTable.h"
#include "fuser/Dialect/Fusion/IR/Signature.h"
#include "fuser/Target/PTX/Passes.h"

#include "mlir/Conversion/ArithToLLVM/ArithToLLVM.h"
#include "mlir/Conversion/ControlFlowToLLVM/ControlFlowToLLVM.h"
#include "mlir/Conversion/FuncToLLVM/ConvertFuncToLLVM.h"
#include "mlir/Conversion/GPUToNVVM/GPUToNVVMPass.h"
#include "mlir/Conversion/LLVMCommon/TypeConverter.h"
#include "mlir/Conversion/MathToLLVM/MathToLLVM.h"
#include "mlir/Conversion/MemRefToLLVM/MemRefToLLVM.h"
#include "mlir/Conversion/SCFToControlFlow/SCFToControlFlow.h"
#include "mlir/Conversion/UBToLLVM/UBToLLVM.h"
#include "mlir/Conversion/VectorToLLVM/ConvertVectorToLLVM.h"
#include "mlir/Dialect/ControlFlow/IR/ControlFlow.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/GPU/IR/GPUDialect.h"
#include "mlir/Dialect/GPU/Transforms/Passes.h"
#include "mlir/Dialect/LLVMIR/NVVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/UB/IR/UBOps.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/Pass/PassManager.h"
#include "mlir/Target/LLVMIR/Dialect/Builtin/BuiltinToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/GPU/GPUToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/LLVMIR/LLVMToLLVMIRTranslation.h"
#include "mlir/Target/LLVMIR/Dialect/NVVM/NVVMToLLVMIRTranslation.h"

using namespace mlir;

namespace fuser {
#define GEN_PASS_DEF_LOWERTONVVMPASS
#include "fuser/Target/PTX/Passes.h.inc"

namespace {

template <typename... Ops>
bool hasRoot(const RewritePattern &pattern) {
  std::optional<OperationName> root = pattern.getRootKind();
  return root && ((root->getTypeID() == TypeID::get<Ops>()) || ...);
}

/// Whether the pattern is for a math op that NVPTX selects by itself. As LLVM
/// intrinsics these stay packed and need no libdevice; most other math
/// intrinsics would abort the backend.
bool isForInstruction(const std::unique_ptr<RewritePattern> &pattern) {
  return hasRoot<arith::MaxNumFOp, arith::MinNumFOp, math::AbsFOp, math::AbsIOp,
                 math::CeilOp, math::CopySignOp, math::CountLeadingZerosOp,
                 math::CountTrailingZerosOp, math::CtPopOp, math::FloorOp,
                 math::FmaOp, math::IsFiniteOp, math::IsNaNOp,
                 math::RoundEvenOp, math::SqrtOp, math::TruncOp>(*pattern);
}

RewritePatternSet collectPatterns(const LLVMTypeConverter &converter) {
  RewritePatternSet patterns(&converter.getContext());
  auto &collected = patterns.getNativePatterns();

  // The low benefit lets 64-bit shuffles split before they are lowered.
  populateGpuToNVVMConversionPatterns(converter, patterns, /*benefit=*/0);
  llvm::erase_if(collected, isForInstruction);
  populateGpuShufflePatterns(patterns);

  RewritePatternSet intrinsics(&converter.getContext());
  populateMathToLLVMConversionPatterns(converter, intrinsics);
  arith::populateArithToLLVMConversionPatterns(converter, patterns);
  for (auto &pattern : intrinsics.getNativePatterns())
    if (isForInstruction(pattern))
      collected.push_back(std::move(pattern));
  // NVPTX's `frem` is inexact, so the remainder is left to libdevice.
  llvm::erase_if(collected, [](const auto &pattern) {
    return hasRoot<arith::RemFOp>(*pattern) && pattern->getBenefit() > 0;
  });

  populateSCFToControlFlowConversionPatterns(patterns);
  cf::populateControlFlowToLLVMConversionPatterns(converter, patterns);
  populateFuncToLLVMConversionPatterns(converter, patterns);
  populateFinalizeMemRefToLLVMConversionPatterns(converter, patterns);
  populateVectorToLLVMConversionPatterns(converter, patterns);
  ub::populateUBToLLVMConversionPatterns(converter, patterns);
  return patterns;
}

/// These attributes speak to the runtime, and have no translation to LLVM IR.
void dropFusionAttributes(gpu::GPUFuncOp kernel) {
  auto withoutFusion = [](ArrayRef<NamedAttribute> attributes) {
    return llvm::filter_to_vector(attributes, [](NamedAttribute attribute) {
      return !attribute.getName().strref().starts_with("fusion.");
    });
  };
  kernel->setDiscardableAttrs(
      withoutFusion(kernel->getDiscardableAttrDictionary().getValue()));
  for (unsigned i = 0, e = kernel.getNumArguments(); i < e; ++i)
    kernel.setArgAttrs(
        i, withoutFusion(function_interface_impl::getArgAttrs(kernel, i)));
}

struct LowerToNvvmPass final : impl::LowerToNvvmPassBase<LowerToNvvmPass> {
  using Base::Base;

  void runOnOperation() override {
    MLIRContext *context = &getContext();
    LLVMTypeConverter converter(context);
    configureGpuToNVVMTypeConverter(converter);
    FrozenRewritePatternSet patterns = collectPatterns(converter);

    ConversionTarget target(*context);
    target.addLegalDialect<LLVM::LLVMDialect, NVVM::NVVMDialect>();
    target.addLegalOp<gpu::GPUModuleOp, UnrealizedConversionCastOp>();
    ConversionConfig config;
    config.allowPatternRollback = false;

    Attribute chip = getChipAttr(context, computeCapability);
    for (auto module : getOperation().getOps<gpu::GPUModuleOp>()) {
      SmallVector<std::pair<StringAttr, int64_t>> batches;
      for (auto kernel : module.getOps<gpu::GPUFuncOp>()) {
        if (auto batch = kernel->getAttrOfType<IntegerAttr>(fusion::batchName);
            batch && batch.getInt() > 0)
          batches.emplace_back(kernel.getNameAttr(), batch.getInt());
        dropFusionAttributes(kernel);
      }
      module.setTargetsAttr(ArrayAttr::get(context, chip));
      if (failed(applyFullConversion(module, target, patterns, config)))
        return signalPassFailure();
      for (auto [name, launches] : batches)
        readFromTable(module.lookupSymbol<LLVM::LLVMFuncOp>(name), launches);
    }
  }
};

} // namespace

Attribute getChipAttr(MLIRContext *context, int computeCapability) {
  return NVVM::NVVMTargetAttr::get(context, /*optLevel=*/2,
                                   "nvptx64-nvidia-cuda",
                                   "sm_" + std::to_string(computeCapability));
}

void registerTargetDialects(DialectRegistry &registry) {
  registry.insert<arith::ArithDialect, cf::ControlFlowDialect,
                  func::FuncDialect, math::MathDialect, memref::MemRefDialect,
                  scf::SCFDialect, ub::UBDialect, vector::VectorDialect>();
  registerBuiltinDialectTranslation(registry);
  registerGPUDialectTranslation(registry);
  registerLLVMDialectTranslation(registry);
  registerNVVMDialectTranslation(registry);
}

void buildGpuToNvvmPipeline(OpPassManager &modulePm, int computeCapability) {
  modulePm.addPass(createLowerToNvvmPass({computeCapability}));
}

} // namespace fuser
