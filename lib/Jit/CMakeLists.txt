add_fuser_library(FuserJit
  Devices.cpp
  OptMain.cpp

  LINK
  FuserFusionTransforms
  FuserHostIRTransforms
  FuserRuntime
  FuserTargetEmulator
  FuserTargetPTX
  MLIRFuncDialect
  MLIROptLib
  MLIRTransforms
)
