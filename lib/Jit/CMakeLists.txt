add_fuser_library(FuserJit
  Devices.cpp
  OptMain.cpp

  LINK
  FuserFusionDialect
  FuserHostIRTransforms
  FuserRuntime
  FuserTargetEmulator
  FuserTargetPTX
  MLIRFuncDialect
  MLIROptLib
  MLIRTransforms
)
