cmake_minimum_required(VERSION 3.25)
project(Fuser VERSION 0.1.0 LANGUAGES C CXX)

option(FUSER_BUILD_TESTS "Build the tests, examples and benchmarks" ON)
option(FUSER_BUILD_PYTHON "Build the Python module" OFF)
option(FUSER_WERROR "Treat warnings as errors" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)
set(CMAKE_INSTALL_RPATH "$ORIGIN/../lib" "$ORIGIN")
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

add_compile_options(-Wall -Wextra -Wno-unused-parameter -ffp-contract=off
  -Wno-missing-field-initializers -ffunction-sections -fdata-sections
  -fvisibility-inlines-hidden $<$<BOOL:${FUSER_WERROR}>:-Werror>)
add_link_options(LINKER:--gc-sections LINKER:--as-needed)

list(APPEND CMAKE_MODULE_PATH ${PROJECT_SOURCE_DIR}/cmake)
include(StaticMLIR)
include(CudaToolkit)
include(AddFuser)

add_subdirectory(include/fuser)
add_subdirectory(lib)
# A wheel holds only the module and its libraries.
if(NOT SKBUILD)
  add_subdirectory(tools)
  include(InstallFuser)
endif()
if(FUSER_BUILD_PYTHON)
  add_subdirectory(python)
endif()
if(FUSER_BUILD_TESTS)
  add_subdirectory(test)
  add_fuser_programs(examples example)
  add_fuser_programs(benchmarks bench)
endif()
