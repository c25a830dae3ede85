add_fuser_library(FuserFusionToHostIR
  Batching.cpp
  BufferPlan.cpp
  FusionToHostIR.cpp
  KernelReads.cpp
  Outliner.cpp

  LINK
  FuserFusionTransforms
  FuserHostIR
  FuserSchedule
  MLIRPass
)
