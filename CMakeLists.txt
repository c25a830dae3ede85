cmake_minimum_required(VERSION 4.4)
project(Fuser VERSION 0.1.0 LANGUAGES C CXX)

# clang builds the fuzzers, on GCC's standard library.
include(CheckCXXSourceCompiles)
check_cxx_source_compiles([[
  #include <version>
  static_assert(_GLIBCXX_RELEASE >= 16);
  int main() {}]] FUSER_HAS_GCC_16)
if(NOT FUSER_HAS_GCC_16)
  message(FATAL_ERROR "Fuser needs GCC 16 or later, and ${CMAKE_CXX_COMPILER} is "
    "${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION}. Set CXX and CC to choose another.")
endif()

option(FUSER_BUILD_TESTS "Build the tests, examples and benchmarks" ON)
option(FUSER_BUILD_PYTHON "Build the Python module" OFF)
option(FUSER_WERROR "Treat warnings as errors" OFF)
set(FUSER_SANITIZERS "" CACHE STRING "What to give to -fsanitize=")

set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
# MLIR's templates take far longer to compile than the sources that use them.
option(CMAKE_UNITY_BUILD "Compile the sources of each target together" ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)
set(CMAKE_INSTALL_RPATH "$ORIGIN/../lib" "$ORIGIN")
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

add_compile_options(-Wall -Wextra -Wno-unused-parameter -ffp-contract=off
  -Wno-missing-field-initializers -ffunction-sections -fdata-sections
  -fvisibility-inlines-hidden $<$<BOOL:${FUSER_WERROR}>:-Werror>)
# GCC takes the sources of a unity build for headers, and loses track of variants.
add_compile_options("$<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage;-Wno-maybe-uninitialized>")
add_link_options(LINKER:--gc-sections LINKER:--as-needed)
if(FUSER_SANITIZERS)
  add_compile_options(-fsanitize=${FUSER_SANITIZERS} -fno-sanitize-recover=all
    -fno-omit-frame-pointer -gline-tables-only -Wno-pass-failed)
  add_link_options(-fsanitize=${FUSER_SANITIZERS})
endif()

list(APPEND CMAKE_MODULE_PATH ${PROJECT_SOURCE_DIR}/cmake)
include(StaticMLIR)
include(CudaToolkit)
include(AddFuser)

add_subdirectory(include/fuser)
add_subdirectory(lib)
add_subdirectory(tools)
# A wheel holds no headers.
if(NOT SKBUILD)
  include(InstallFuser)
endif()
if(FUSER_BUILD_PYTHON)
  add_subdirectory(python)
endif()
if(FUSER_BUILD_TESTS)
  add_subdirectory(test)
  add_fuser_programs(examples example)
  add_executable(run-saved examples/runtime/RunSaved.cpp)
  target_link_libraries(run-saved PRIVATE FuserRuntime)
  add_fuser_programs(benchmarks bench)
  target_include_directories(bench-calls SYSTEM PRIVATE ${FUSER_CUDA_INCLUDE_DIR})
endif()
