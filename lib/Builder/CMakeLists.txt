add_fuser_library(FuserBuilder
  Composites.cpp
  ElementOps.cpp
  Expr.cpp
  Gradients.cpp
  Graph.cpp
  Indexing.cpp
  Recorder.cpp
  TensorOps.cpp

  LINK
  FuserFusionDialect
  FuserJit
)
