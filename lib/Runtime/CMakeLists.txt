find_program(FUSER_FLATC flatc REQUIRED)
find_path(FUSER_FLATBUFFERS_DIR flatbuffers/flatbuffers.h REQUIRED)
add_custom_command(OUTPUT Format_generated.h DEPENDS Saved/Format.fbs
  COMMAND ${FUSER_FLATC} --cpp ${CMAKE_CURRENT_SOURCE_DIR}/Saved/Format.fbs)

add_library(FuserRuntime SHARED
  Allocator.cpp
  Bind.cpp
  Budget.cpp
  CudaDevice.cpp
  CudaDriver.cpp
  CudaGraph.cpp
  CudaKernel.cpp
  CudaLink.cpp
  CudaMatmul.cpp
  CudaPool.cpp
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
  Observer.cpp
  Parallel.cpp
  Plan.cpp
  PlanArena.cpp
  PlanBatches.cpp
  PlanBudget.cpp
  PlanLaunch.cpp
  PlanMatmul.cpp
  Queue.cpp
  Recycling.cpp
  Saved/Decode.cpp
  Saved/Encode.cpp
  Saved/Envelope.cpp
  Saved/SavedFunction.cpp
  Saved/Verify.cpp
  Signature.cpp
  SizeTable.cpp
  Stats.cpp
  Tensor.cpp
  Ticket.cpp
  TracePicture.cpp
  TraceText.cpp
  Value.cpp
  ${CMAKE_CURRENT_BINARY_DIR}/Format_generated.h
)
target_include_directories(FuserRuntime PUBLIC
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
  $<INSTALL_INTERFACE:include>)
# Calls within the library are direct, and others skip the PLT.
target_compile_options(FuserRuntime PRIVATE -fno-semantic-interposition -fno-plt)
target_link_options(FuserRuntime PRIVATE LINKER:-Bsymbolic-functions)
target_compile_features(FuserRuntime PUBLIC cxx_std_23)
target_include_directories(FuserRuntime SYSTEM PRIVATE
  ${FUSER_CUDA_INCLUDE_DIR} ${FUSER_FLATBUFFERS_DIR} ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(FuserRuntime PRIVATE Boost::headers ${CMAKE_DL_LIBS})
# A wheel is built with a toolkit that is gone afterwards.
if(NOT SKBUILD)
  cmake_path(GET FUSER_CUDA_INCLUDE_DIR PARENT_PATH toolkit)
endif()
target_compile_definitions(FuserRuntime PRIVATE FUSER_CUDA_ROOT="${toolkit}")
