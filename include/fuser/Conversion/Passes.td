//===- Passes.td - Passes from one dialect to another ------*- tablegen -*-===//

#ifndef FUSER_CONVERSION_PASSES_TD
#define FUSER_CONVERSION_PASSES_TD

include "mlir/Pass/PassBase.td"

def ConvertFusionToHostIRPass : Pass<"convert-fusion-to-hostir", "mlir::ModuleOp"> {
  let summary = "Gives tensors memory, and turns segments into launches";
  let description = [{
    Takes programs as `--fusion-segment` leaves them. Each segment becomes a
    private function with `fusion.kernel`, which equal segments share. Views
    become strides, and launch nothing. A size constraint that is not known to
    hold becomes a `hostir.require`. A `fusion.schedule` on the program is forced
    on each of its kernels.

    A result with `fusion.updates` is written in place where no read could see
    the difference, and is otherwise copied there at the end.

    Four or more elementwise updates that differ only in their shapes launch one
    flat kernel with `fusion.batch = N`. The runtime joins up to `N` neighbouring
    launches of such a kernel into one grid, unless one uses a buffer that another
    writes. So their arguments must not overlap.
  }];
  let options = [
    Option<"reuseInPlace", "reuse-in-place", "bool", "false",
           "Write results over dying temporaries and donated arguments">,
  ];
  let dependentDialects = ["fuser::hostir::HostIRDialect"];
}

def ConvertFusionToGPUPass : Pass<"convert-fusion-to-gpu", "mlir::ModuleOp"> {
  let summary = "Emits each scheduled kernel in the gpu dialect";
  let description = [{
    Replaces each function that has `fusion.kernel` with a `gpu.module` of that
    name. Its one `gpu.func` keeps `fusion.kernel` and `fusion.guards`, and
    gives the size of its grid in `fusion.blocks`. Where they apply, it has
    `fusion.later_passes` (more grids), `fusion.shared_bytes` and
    `fusion.cluster`. An attribute on each
    parameter says what the runtime passes:

    | Attribute | Value |
    |---|---|
    | `fusion.operand = N` | The address of the launch's operand `N`, or that scalar in 64 bits. |
    | `fusion.size = s` | The size, truncated to the parameter's type. |
    | `fusion.multiplier = d`, `fusion.shift = d` | The pair that divides by the size `d`. |
    | `fusion.status` | The address of the device's status word. |
    | `fusion.check = N` | What to store there if the kernel's check `N` fails. |
    | `fusion.workspace = s` | The address of `s` bytes that all passes share. |
    | `fusion.pass` | How many passes have come before. |
  }];
  let options = [
    Option<"computeCapability", "sm", "int", "90",
           "The compute capability, whose instructions it may use: 90 for sm_90">
  ];
  let dependentDialects = [
    "mlir::arith::ArithDialect",
    "mlir::gpu::GPUDialect",
    "mlir::LLVM::LLVMDialect",
    "mlir::math::MathDialect",
    "mlir::NVVM::NVVMDialect",
    "mlir::scf::SCFDialect",
    "mlir::vector::VectorDialect",
  ];
}

#endif // FUSER_CONVERSION_PASSES_TD
