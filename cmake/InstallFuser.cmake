# Installs the two libraries, the tools, the public headers and a package for
# find_package(Fuser). None of it needs LLVM, MLIR or CUDA.

include(CMakePackageConfigHelpers)

install(TARGETS fuser-opt fuser-run)
install(TARGETS Fuser FuserRuntime EXPORT Fuser LIBRARY DESTINATION lib)
install(EXPORT Fuser NAMESPACE Fuser:: FILE FuserConfig.cmake
  DESTINATION lib/cmake/Fuser)
write_basic_package_version_file(FuserConfigVersion.cmake
  COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/FuserConfigVersion.cmake
  DESTINATION lib/cmake/Fuser)
install(FILES LICENSE DESTINATION share/doc/fuser)

# The public headers are Fuser.h and all that it includes, as of the install.
install(CODE "set(include_dir [[${PROJECT_SOURCE_DIR}/include]])")
install(CODE [[
  set(pending fuser/Fuser.h)
  while(pending)
    list(POP_FRONT pending header)
    list(APPEND installed ${header})
    cmake_path(GET header PARENT_PATH folder)
    file(INSTALL ${include_dir}/${header}
      DESTINATION ${CMAKE_INSTALL_PREFIX}/include/${folder})
    file(STRINGS ${include_dir}/${header} includes REGEX "^#include \"fuser/")
    list(TRANSFORM includes REPLACE ".*\"(.*)\".*" "\\1")
    list(APPEND pending ${includes})
    list(REMOVE_ITEM pending ${installed})
  endwhile()
]])
