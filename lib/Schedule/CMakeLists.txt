add_fuser_library(FuserSchedule
  AxisMap.cpp
  Placement.cpp
  VerifyPlacements.cpp

  LINK
  FuserFusionDialect
)
