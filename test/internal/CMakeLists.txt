# libFuser exports none of MLIR, so these tests link the static libraries.
add_executable(fuser-internal-tests IndexSpaceTest.cpp SizeTest.cpp)
target_link_libraries(fuser-internal-tests PRIVATE FuserSchedule MLIRAsmParser GTest::gtest_main)
target_precompile_headers(fuser-internal-tests REUSE_FROM FuserPrecompiled)
# The precompiled header was built for a library.
target_compile_options(fuser-internal-tests PRIVATE -fPIC)
