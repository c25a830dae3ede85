add_fuser_library(FuserFusionTransforms
  Segmentation/Estimates.cpp
  Segmentation/Graph.cpp
  Segmentation/Grouping.cpp
  Segmentation/KernelPlan.cpp
  Segmentation/Paths.cpp
  Segmentation/Segment.cpp
  Segmentation/StepOrder.cpp
  VerifyPlacements.cpp

  LINK
  FuserFusionDialect
  FuserSchedule
  MLIRPass
)
