add_fuser_library(FuserHostIRTransforms
  ActionWriter.cpp
  AnalyzeMemory.cpp
  BufferLifetimes.cpp
  HostFlow.cpp
  InsertDeallocs.cpp
  Offload.cpp
  Spares.cpp
  VerifyLifetimes.cpp

  LINK
  FuserFusionTransforms
  FuserHostIR
  MLIRPass
)
