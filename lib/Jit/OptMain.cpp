//===- OptMain.cpp - The body of fuser-opt --------------------------------===//

#include "fuser/Jit/OptMain.h"

#include "fuser/Jit/Context.h"
#include "fuser/Jit/Pipeline.h"

#include "mlir/Tools/mlir-opt/MlirOptMain.h"

int fuser::optMain(int argc, char **argv) {
  mlir::DialectRegistry registry;
  registerDialects(registry);
  registerPasses();
  return mlir::asMainReturnCode(
      mlir::MlirOptMain(argc, argv, "Fuser's pass driver\n", registry));
}
