configure_file(lit.site.cfg.py.in lit.site.cfg.py @ONLY)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_executable(fuser-tests ${sources})
target_include_directories(fuser-tests PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(fuser-tests PRIVATE Fuser FuserFuzzTargets FuserRandomGraphs GTest::gmock_main)
target_precompile_headers(fuser-tests PRIVATE <gmock/gmock.h> <gtest/gtest.h>)
# Optimizing GoogleTest's macros takes far longer than it saves.
target_compile_options(fuser-tests PRIVATE -O0)
add_dependencies(fuser-tests fuser-opt)
