add_subdirectory(PTX)
add_subdirectory(Emulator)
