add_fuser_library(FuserFusionTransforms
  Segment.cpp

  LINK
  FuserFusionDialect
  FuserSchedule
  MLIRPass
)
