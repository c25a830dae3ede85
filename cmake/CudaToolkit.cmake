# Finds the three things that Fuser takes from CUDA at build time: the driver
# and cuBLASLt headers, libdevice, and ptxas for the tests. Nothing is linked.

set(hints ${FUSER_CUDA_ROOT} ENV CUDA_HOME /usr/local/cuda)
find_path(FUSER_CUDA_INCLUDE_DIR cublasLt.h HINTS ${hints} PATH_SUFFIXES include)
find_file(FUSER_LIBDEVICE libdevice.10.bc HINTS ${hints} PATH_SUFFIXES nvvm/libdevice)
find_program(FUSER_PTXAS ptxas HINTS ${hints} PATH_SUFFIXES bin)

foreach(part FUSER_CUDA_INCLUDE_DIR FUSER_LIBDEVICE FUSER_PTXAS)
  if(NOT ${part})
    message(FATAL_ERROR
      "${part} was not found. Install the CUDA 13 toolkit, or run scripts/setup "
      "to get NVIDIA's wheels, and set FUSER_CUDA_ROOT.")
  endif()
endforeach()
