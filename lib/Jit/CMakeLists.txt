add_fuser_library(FuserJit
  Devices.cpp
  OptMain.cpp

  LINK
  FuserRuntime
  FuserTargetEmulator
  FuserTargetPTX
  MLIRFuncDialect
  MLIROptLib
  MLIRTransforms
)
