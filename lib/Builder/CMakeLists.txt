add_fuser_library(FuserBuilder
  Composites.cpp
  ElementOps.cpp
  Expr.cpp
  Graph.cpp
  Recorder.cpp
  TensorOps.cpp

  LINK
  FuserFusionDialect
  FuserJit
)
