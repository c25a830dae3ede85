# Helpers for the parts of the compiler, which all end up in libFuser.

add_custom_target(FuserGenerated)

# Flags that every user of MLIR shares.
add_library(FuserCompilerFlags INTERFACE)
target_include_directories(FuserCompilerFlags INTERFACE ${PROJECT_SOURCE_DIR}/include)
target_include_directories(FuserCompilerFlags SYSTEM INTERFACE
  ${PROJECT_BINARY_DIR}/include ${MLIR_INCLUDE_DIRS} ${LLVM_INCLUDE_DIRS})

file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/Empty.cpp CONTENT "")

# add_fuser_library(<name> <source>... [ALONE <source>...] [LINK <library>...])
# The sources after ALONE stay out of a unity build.
function(add_fuser_library name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "ALONE;LINK")
  add_library(${name} STATIC ${arg_UNPARSED_ARGUMENTS} ${arg_ALONE})
  set_source_files_properties(${arg_ALONE} PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
  target_link_libraries(${name} PUBLIC FuserCompilerFlags ${arg_LINK})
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
