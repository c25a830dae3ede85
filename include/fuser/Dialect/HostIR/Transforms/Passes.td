//===- Passes.td - Passes on host functions ----------------*- tablegen -*-===//

#ifndef FUSER_DIALECT_HOSTIR_TRANSFORMS_PASSES_TD
#define FUSER_DIALECT_HOSTIR_TRANSFORMS_PASSES_TD

include "mlir/Pass/PassBase.td"

def InsertDeallocsPass : Pass<"hostir-insert-deallocs", "mlir::func::FuncOp"> {
  let summary = "Frees each buffer after its last use";
  let description = [{
    A buffer and its views live as one. Results are never freed, nor arguments
    unless they are donated. A buffer that is freed already is left alone.
  }];
  let dependentDialects = ["HostIRDialect"];
}

def VerifyLifetimesPass : Pass<"hostir-verify-lifetimes", "mlir::func::FuncOp"> {
  let summary = "Checks that each buffer is used only while it is allocated";
  let description = [{
    Rejects a use after free, a launch into a freed buffer, a double free and a
    leak. Also rejects freeing a view, and freeing or silently overwriting an
    argument that is not donated.
  }];
}

#endif // FUSER_DIALECT_HOSTIR_TRANSFORMS_PASSES_TD
