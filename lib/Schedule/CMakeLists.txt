add_fuser_library(FuserSchedule
  Placement.cpp

  LINK
  FuserFusionDialect
)
