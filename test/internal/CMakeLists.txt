# libFuser exports none of MLIR, so these tests link the static libraries.
add_executable(fuser-internal-tests IndexSpaceTest.cpp SizeTest.cpp)
target_link_libraries(fuser-internal-tests PRIVATE FuserSchedule MLIRAsmParser GTest::gtest_main)
