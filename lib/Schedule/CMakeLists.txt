add_fuser_library(FuserSchedule
  AxisMap.cpp
  Guards.cpp
  IndexSpace.cpp
  KernelGraph.cpp
  Lanes.cpp
  Placement.cpp
  Scheduler.cpp
  Sweeps.cpp
  Validity.cpp
  VerifyPlacements.cpp

  LINK
  FuserFusionDialect
)
