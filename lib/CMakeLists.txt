set(Boost_USE_STATIC_LIBS ON)
find_package(Boost 1.74 CONFIG REQUIRED COMPONENTS context)

add_subdirectory(Runtime)
add_subdirectory(Dialect/Fusion/IR)
add_subdirectory(Schedule)
add_subdirectory(Dialect/Fusion/Transforms)
add_subdirectory(Dialect/HostIR)
add_subdirectory(Conversion)
add_subdirectory(Target)
add_subdirectory(Reference)
add_subdirectory(Jit)
add_subdirectory(Builder)

# One shared library holds the compiler, and exports only namespace fuser.
get_property(parts GLOBAL PROPERTY FUSER_LIBRARIES)
add_library(Fuser SHARED ${PROJECT_BINARY_DIR}/Empty.cpp)
target_link_libraries(Fuser PUBLIC FuserRuntime PRIVATE ${parts})
foreach(part IN LISTS parts)
  target_sources(Fuser PRIVATE $<TARGET_OBJECTS:${part}>)
endforeach()
set_target_properties(Fuser PROPERTIES
  LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/Exports.map)
target_link_options(Fuser PRIVATE LINKER:--build-id
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/Exports.map)
# A sanitizer's runtime comes with the executable.
if(NOT FUSER_SANITIZERS)
  target_link_options(Fuser PRIVATE LINKER:--no-undefined)
endif()
