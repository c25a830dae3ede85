add_library(FuserFuzzTargets STATIC SavedPrograms.cpp Targets.cpp)
target_include_directories(FuserFuzzTargets PUBLIC ${CMAKE_CURRENT_SOURCE_DIR}/..
  PRIVATE ${PROJECT_SOURCE_DIR}/lib ${PROJECT_SOURCE_DIR}/tools)
target_include_directories(FuserFuzzTargets SYSTEM PRIVATE
  ${FUSER_FLATBUFFERS_DIR} ${PROJECT_BINARY_DIR}/lib/Runtime)
target_link_libraries(FuserFuzzTargets PUBLIC FuserRandomGraphs PRIVATE FuserRunInputs)

add_library(FuserFuzzEntry OBJECT Entry.cpp)
target_link_libraries(FuserFuzzEntry PUBLIC FuserFuzzTargets)
if(FUSER_SANITIZERS MATCHES fuzzer)
  add_executable(fuser-fuzz ${PROJECT_BINARY_DIR}/Empty.cpp)
  target_link_libraries(fuser-fuzz PRIVATE FuserFuzzEntry -fsanitize=fuzzer)
endif()
