# Finds MLIR 22 and makes it link LLVM statically.
#
# Distributions point MLIR's archives at the shared LLVM. Static components keep
# libFuser small, free of that dependency, and safe beside another LLVM in the
# same process.

find_package(MLIR 22.1 CONFIG)
if(NOT MLIR_FOUND)
  message(FATAL_ERROR
    "MLIR 22.1 was not found. Install libmlir-22-dev, mlir-22-tools and "
    "llvm-22-dev (Debian) or mlir=22.1 (conda-forge), and set MLIR_DIR.")
endif()
list(APPEND CMAKE_MODULE_PATH ${MLIR_CMAKE_DIR} ${LLVM_CMAKE_DIR})
include(TableGen)

llvm_map_components_to_libnames(FUSER_LLVM_LIBRARIES
  core support passes ipo linker irreader bitwriter frontendopenmp orcjit
  native nvptxcodegen nvptxdesc nvptxinfo)

foreach(target IN LISTS MLIR_EXPORTED_TARGETS)
  if(TARGET ${target})
    get_target_property(libraries ${target} INTERFACE_LINK_LIBRARIES)
    if("LLVM" IN_LIST libraries)
      list(REMOVE_ITEM libraries LLVM)
      set_target_properties(${target} PROPERTIES
        INTERFACE_LINK_LIBRARIES "${libraries};${FUSER_LLVM_LIBRARIES}")
    endif()
  endif()
endforeach()
