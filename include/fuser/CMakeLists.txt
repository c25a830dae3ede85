add_subdirectory(Dialect/Fusion/IR)
add_subdirectory(Target/PTX)
