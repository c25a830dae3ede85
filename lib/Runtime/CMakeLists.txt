add_library(FuserRuntime SHARED
  Allocator.cpp
  Bind.cpp
  Budget.cpp
  CudaDevice.cpp
  CudaDriver.cpp
  CudaLink.cpp
  CudaMatmul.cpp
  DType.cpp
  Device.cpp
  Executable.cpp
  Frame.cpp
  HostPool.cpp
  Matmul.cpp
  Memory/ChooseEvictions.cpp
  Memory/Dataflow.cpp
  Memory/Planner.cpp
  Memory/RangeMax.cpp
  Memory/Recompute.cpp
  Memory/Schedule.cpp
  Memory/StepOrder.cpp
  Memory/Timeline.cpp
  Plan.cpp
  PlanBatches.cpp
  PlanBudget.cpp
  PlanLaunch.cpp
  PlanMatmul.cpp
  Signature.cpp
  SizeTable.cpp
  Stats.cpp
  Tensor.cpp
  Ticket.cpp
  Value.cpp
)
target_include_directories(FuserRuntime PUBLIC
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
  $<INSTALL_INTERFACE:include>)
target_compile_features(FuserRuntime PUBLIC cxx_std_20)
target_include_directories(FuserRuntime SYSTEM PRIVATE ${FUSER_CUDA_INCLUDE_DIR})
target_link_libraries(FuserRuntime PRIVATE Boost::headers ${CMAKE_DL_LIBS})
cmake_path(GET FUSER_CUDA_INCLUDE_DIR PARENT_PATH toolkit)
set_source_files_properties(CudaDriver.cpp PROPERTIES
  COMPILE_DEFINITIONS FUSER_CUDA_ROOT="${toolkit}")
