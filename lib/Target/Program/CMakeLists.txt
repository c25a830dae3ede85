add_fuser_library(FuserTargetProgram
  Ports.cpp
  SizeLowering.cpp
  TranslateProgram.cpp
  TranslateVariant.cpp

  LINK
  FuserHostIRTransforms
  FuserRuntime
  MLIRGPUDialect
)
