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
    hold becomes a `hostir.require`.

    A result with `fusion.updates` is written in place where no read could see
    the difference, and is otherwise copied there at the end.
  }];
  let options = [
    Option<"reuseInPlace", "reuse-in-place", "bool", "false",
           "Write results over dying temporaries and donated arguments">,
  ];
  let dependentDialects = ["fuser::hostir::HostIRDialect"];
}

#endif // FUSER_CONVERSION_PASSES_TD
