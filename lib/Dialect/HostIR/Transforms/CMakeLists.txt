add_fuser_library(FuserHostIRTransforms
  BufferLifetimes.cpp
  InsertDeallocs.cpp
  VerifyLifetimes.cpp

  LINK
  FuserHostIR
  MLIRPass
)
