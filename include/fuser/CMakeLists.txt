add_subdirectory(Target/PTX)
