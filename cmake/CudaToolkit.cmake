# Finds the three things that Fuser takes from CUDA at build time: headers,
# libdevice, and ptxas for the tests. Nothing is linked.

# NVIDIA's wheels are in the environment that pip builds in, or in .venv, where
# scripts/setup puts them if it finds no CUDA 13 toolkit.
list(TRANSFORM CMAKE_PREFIX_PATH APPEND /nvidia/cu13 OUTPUT_VARIABLE wheels)
set(hints ${FUSER_CUDA_ROOT} ${wheels} ${PROJECT_SOURCE_DIR}/.venv/cuda/nvidia/cu13
  ENV CUDA_HOME /usr/local/cuda)
find_path(FUSER_CUDA_INCLUDE_DIR cublasLt.h HINTS ${hints} PATH_SUFFIXES include)
find_file(FUSER_LIBDEVICE libdevice.10.bc HINTS ${hints} PATH_SUFFIXES nvvm/libdevice)
set(parts FUSER_CUDA_INCLUDE_DIR FUSER_LIBDEVICE)
if(FUSER_BUILD_TESTS)
  find_program(FUSER_PTXAS ptxas HINTS ${hints} PATH_SUFFIXES bin)
  list(APPEND parts FUSER_PTXAS)
endif()

foreach(part IN LISTS parts)
  if(NOT ${part})
    message(FATAL_ERROR
      "${part} was not found. Install the CUDA 13 toolkit and set CUDA_HOME, "
      "or run scripts/setup to get NVIDIA's wheels.")
  endif()
endforeach()
