add_subdirectory(PTX)
add_subdirectory(Emulator)
add_subdirectory(Program)
