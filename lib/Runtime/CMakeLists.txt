add_library(FuserRuntime SHARED
  Allocator.cpp
  DType.cpp
  Device.cpp
  Stats.cpp
  Tensor.cpp
  Value.cpp
)
target_include_directories(FuserRuntime PUBLIC
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
  $<INSTALL_INTERFACE:include>)
target_compile_features(FuserRuntime PUBLIC cxx_std_20)
