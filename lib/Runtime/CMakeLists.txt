add_library(FuserRuntime SHARED
  Allocator.cpp
  Bind.cpp
  DType.cpp
  Device.cpp
  Executable.cpp
  Plan.cpp
  PlanLaunch.cpp
  PlanMatmul.cpp
  Signature.cpp
  SizeTable.cpp
  Stats.cpp
  Tensor.cpp
  Value.cpp
)
target_include_directories(FuserRuntime PUBLIC
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
  $<INSTALL_INTERFACE:include>)
target_compile_features(FuserRuntime PUBLIC cxx_std_20)
