configure_file(lit.site.cfg.py.in lit.site.cfg.py @ONLY)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_executable(fuser-tests ${sources})
target_include_directories(fuser-tests PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(fuser-tests PRIVATE Fuser FuserFuzzTargets FuserRandomGraphs GTest::gmock_main)
# Tests in different folders may have helpers of the same name.
set_target_properties(fuser-tests PROPERTIES UNITY_BUILD_MODE GROUP)
foreach(source IN LISTS sources)
  cmake_path(GET source PARENT_PATH folder)
  cmake_path(GET folder FILENAME group)
  set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
endforeach()
# Optimizing GoogleTest's macros takes far longer than it saves.
target_compile_options(fuser-tests PRIVATE -O0)
# They also hold an `else`, which GCC faults under an `if` without braces.
target_compile_options(fuser-tests PRIVATE -Wno-dangling-else)
add_dependencies(fuser-tests fuser-opt)
# A test counts allocations with an `operator new` of its own, and TSan has one too.
if(FUSER_SANITIZERS STREQUAL thread)
  target_link_options(fuser-tests PRIVATE -fno-sanitize-link-c++-runtime)
endif()
