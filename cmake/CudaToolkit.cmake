# Finds the three things that Fuser takes from CUDA at build time: the driver
# and cuBLASLt headers, libdevice, and ptxas for the tests. Nothing is linked.

# scripts/setup puts the wheels in .venv if it finds no CUDA 13 toolkit.
set(wheels ${PROJECT_SOURCE_DIR}/.venv/cuda/nvidia/cu13)
set(hints ${FUSER_CUDA_ROOT} ${wheels} ENV CUDA_HOME /usr/local/cuda)
find_path(FUSER_CUDA_INCLUDE_DIR cublasLt.h HINTS ${hints} PATH_SUFFIXES include)
find_file(FUSER_LIBDEVICE libdevice.10.bc HINTS ${hints} PATH_SUFFIXES nvvm/libdevice)
find_program(FUSER_PTXAS ptxas HINTS ${hints} PATH_SUFFIXES bin)

foreach(part FUSER_CUDA_INCLUDE_DIR FUSER_LIBDEVICE FUSER_PTXAS)
  if(NOT ${part})
    message(FATAL_ERROR
      "${part} was not found. Install the CUDA 13 toolkit and set CUDA_HOME, "
      "or run scripts/setup to get NVIDIA's wheels.")
  endif()
endforeach()
