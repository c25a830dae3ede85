# Helpers for the parts of the compiler, which all end up in libFuser.

add_custom_target(FuserGenerated)

# Flags that every user of MLIR shares, so that one precompiled header serves all.
add_library(FuserCompilerFlags INTERFACE)
target_include_directories(FuserCompilerFlags INTERFACE ${PROJECT_SOURCE_DIR}/include)
target_include_directories(FuserCompilerFlags SYSTEM INTERFACE
  ${PROJECT_BINARY_DIR}/include ${MLIR_INCLUDE_DIRS} ${LLVM_INCLUDE_DIRS})

file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/Empty.cpp CONTENT "")
function(add_fuser_precompiled name)
  add_library(${name} OBJECT ${PROJECT_BINARY_DIR}/Empty.cpp)
  target_link_libraries(${name} PRIVATE FuserCompilerFlags)
  target_precompile_headers(${name} PRIVATE
    <mlir/Dialect/Func/IR/FuncOps.h>
    <mlir/IR/Builders.h>
    <mlir/IR/BuiltinOps.h>
    <mlir/IR/DialectImplementation.h>
    <mlir/IR/PatternMatch.h>
    <mlir/Interfaces/InferTypeOpInterface.h>
    <mlir/Interfaces/SideEffectInterfaces.h>
    <mlir/Pass/Pass.h>
    <mlir/Pass/PassManager.h>
    <llvm/ADT/TypeSwitch.h>
    ${ARGN})
endfunction()

add_fuser_precompiled(FuserPrecompiled)
# The dialects of kernels take longer to parse than most sources take to compile.
# They slow clang-tidy down, so only libraries that link them get this header.
add_fuser_precompiled(FuserPrecompiledGPU
  <mlir/Dialect/Arith/IR/Arith.h>
  <mlir/Dialect/GPU/IR/GPUDialect.h>
  <mlir/Dialect/LLVMIR/LLVMDialect.h>
  <mlir/Dialect/LLVMIR/NVVMDialect.h>
  <mlir/Dialect/Math/IR/Math.h>
  <mlir/Dialect/MemRef/IR/MemRef.h>
  <mlir/Dialect/SCF/IR/SCF.h>
  <mlir/Dialect/Vector/IR/VectorOps.h>)

# add_fuser_library(<name> <source>... [LINK <library>...])
function(add_fuser_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" LINK)
  add_library(${name} STATIC ${arg_UNPARSED_ARGUMENTS})
  target_link_libraries(${name} PUBLIC FuserCompilerFlags ${arg_LINK})
  if(arg_LINK MATCHES "MLIRGPU")
    target_precompile_headers(${name} REUSE_FROM FuserPrecompiledGPU)
  else()
    target_precompile_headers(${name} REUSE_FROM FuserPrecompiled)
  endif()
  add_dependencies(${name} FuserGenerated)
  set_property(GLOBAL APPEND PROPERTY FUSER_LIBRARIES ${name})
endfunction()

# fuser_tablegen(<file.td> <output> "<flags>" [<output> "<flags>"]...)
function(fuser_tablegen definitions)
  set(LLVM_TARGET_DEFINITIONS ${definitions})
  while(ARGN)
    list(POP_FRONT ARGN output flags)
    separate_arguments(flags)
    tablegen(MLIR ${output} ${flags}
      EXTRA_INCLUDES ${PROJECT_SOURCE_DIR}/include ${MLIR_INCLUDE_DIRS})
  endwhile()
  file(RELATIVE_PATH path ${PROJECT_SOURCE_DIR}/include
    ${CMAKE_CURRENT_SOURCE_DIR}/${definitions})
  string(MAKE_C_IDENTIFIER ${path} target)
  add_custom_target(${target} DEPENDS ${TABLEGEN_OUTPUT})
  add_dependencies(FuserGenerated ${target})
endfunction()

# add_fuser_programs(<folder> <prefix>)
# Builds each source in the folder alone: RmsNorm.cpp becomes <prefix>-rms-norm.
function(add_fuser_programs folder prefix)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  foreach(source IN LISTS sources)
    cmake_path(GET source STEM name)
    string(REGEX REPLACE "([a-z0-9])([A-Z])" "\\1-\\2" name ${name})
    string(TOLOWER ${prefix}-${name} name)
    add_executable(${name} ${source})
    target_link_libraries(${name} PRIVATE Fuser)
  endforeach()
endfunction()
