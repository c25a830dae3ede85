add_subdirectory(Dialect/Fusion/IR)
add_subdirectory(Dialect/Fusion/Transforms)
add_subdirectory(Dialect/HostIR)
add_subdirectory(Target/PTX)
