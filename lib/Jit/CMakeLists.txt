add_fuser_library(FuserJit
  OptMain.cpp

  LINK
  FuserRuntime
  MLIRFuncDialect
  MLIROptLib
  MLIRTransforms
)
