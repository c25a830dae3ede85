//===- Passes.td - From the gpu dialect to PTX -------------*- tablegen -*-===//

#ifndef FUSER_TARGET_PTX_PASSES_TD
#define FUSER_TARGET_PTX_PASSES_TD

include "mlir/Pass/PassBase.td"

defvar SmOption = Option<"computeCapability", "sm", "int", "90",
                         "The compute capability: 90 for sm_90">;

def LowerToNvvmPass : Pass<"fuser-lower-to-nvvm", "mlir::ModuleOp"> {
  let summary = "Lowers each gpu.module to the LLVM and NVVM dialects";
  let description = [{
    Converts gpu, scf, cf, arith, math, memref, func and 1-D vector ops in one
    sweep. A math op that is no single instruction becomes a call to libdevice.
    A kernel with `fusion.batch` gets one table for the parameters of all its
    launches. Then the `fusion.*` attributes are dropped.
  }];
  let options = [SmOption];
  let dependentDialects = [
    "mlir::arith::ArithDialect",
    "mlir::cf::ControlFlowDialect",
    "mlir::LLVM::LLVMDialect",
    "mlir::NVVM::NVVMDialect",
  ];
}

def EmitPtxPass : Pass<"fuser-emit-ptx", "mlir::ModuleOp"> {
  let summary = "Compiles each lowered gpu.module to a gpu.binary of PTX";
  let description = [{
    Each module must hold one kernel. The PTX is what the JIT gives the driver.
  }];
  let options = [
    SmOption,
    Option<"output", "output", "std::string", "",
           "A folder that also receives each module's PTX, as <module>.ptx">,
  ];
  let dependentDialects = ["mlir::NVVM::NVVMDialect"];
}

#endif // FUSER_TARGET_PTX_PASSES_TD
