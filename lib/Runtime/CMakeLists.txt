add_library(FuserRuntime SHARED
  Allocator.cpp
  Bind.cpp
  CudaDevice.cpp
  CudaDriver.cpp
  CudaMatmul.cpp
  DType.cpp
  Device.cpp
  Executable.cpp
  Matmul.cpp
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
target_include_directories(FuserRuntime SYSTEM PRIVATE ${FUSER_CUDA_INCLUDE_DIR})
target_link_libraries(FuserRuntime PRIVATE ${CMAKE_DL_LIBS})
cmake_path(GET FUSER_CUDA_INCLUDE_DIR PARENT_PATH toolkit)
set_source_files_properties(CudaDriver.cpp PROPERTIES
  COMPILE_DEFINITIONS FUSER_CUDA_ROOT="${toolkit}")
