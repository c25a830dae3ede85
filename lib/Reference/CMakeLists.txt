find_package(Boost CONFIG REQUIRED)

add_fuser_library(FuserReference
  Arguments.cpp
  Array.cpp
  Compare.cpp
  Interpreter.cpp
  Math.cpp
  Philox.cpp
  Reductions.cpp
  Symbols.cpp

  LINK
  Boost::headers
  FuserFusionDialect
  FuserTargetProgram
)
