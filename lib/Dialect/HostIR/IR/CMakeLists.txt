add_fuser_library(FuserHostIR
  HostIRDialect.cpp
  HostIROps.cpp

  LINK
  FuserFusionDialect
)
