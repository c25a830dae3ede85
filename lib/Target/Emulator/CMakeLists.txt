add_fuser_library(FuserTargetEmulator
  DelayedLink.cpp
  Emulator.cpp
  Grid.cpp
  Heap.cpp
  HostKernel.cpp
  HostMatmul.cpp
  Retarget.cpp
  Twins.cpp

  LINK
  Boost::context
  FuserRuntime
  FuserTargetPTX
)

# These run for every element, so even a debug build optimizes them.
set_source_files_properties(Grid.cpp HostMatmul.cpp Twins.cpp PROPERTIES
  COMPILE_OPTIONS -O2)

# Sanitizers cannot follow code from fiber to fiber. The emulator checks it itself.
if(FUSER_SANITIZERS)
  set_source_files_properties(Grid.cpp Twins.cpp PROPERTIES
    COMPILE_OPTIONS -fno-sanitize=all)
endif()
