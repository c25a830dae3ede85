//===- OptMain.cpp - The body of fuser-opt --------------------------------===//

#include "fuser/Jit/OptMain.h"

#include "fuser/Dialect/Fusion/IR/FusionDialect.h"
#include "fuser/Dialect/Fusion/Transforms/Passes.h"
#include "fuser/Dialect/HostIR/IR/HostIROps.h"
#include "fuser/Dialect/HostIR/Transforms/Passes.h"
#include "fuser/Target/PTX/Passes.h"

#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Tools/mlir-opt/MlirOptMain.h"
#include "mlir/Transforms/Passes.h"

int fuser::optMain(int argc, char **argv) {
  mlir::DialectRegistry registry;
  registry.insert<fusion::FusionDialect, hostir::HostIRDialect,
                  mlir::func::FuncDialect>();
  registerTargetDialects(registry);
  fusion::registerFusionPasses();
  hostir::registerHostIRPasses();
  registerTargetPasses();
  mlir::registerCanonicalizerPass();
  mlir::registerCSEPass();
  return mlir::asMainReturnCode(
      mlir::MlirOptMain(argc, argv, "Fuser's pass driver\n", registry));
}
