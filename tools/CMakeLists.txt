add_executable(fuser-opt fuser-opt/Main.cpp)
target_link_libraries(fuser-opt PRIVATE Fuser)

find_package(xtensor CONFIG REQUIRED)
add_executable(fuser-run fuser-run/Main.cpp fuser-run/Npy.cpp fuser-run/Options.cpp)
target_link_libraries(fuser-run PRIVATE Fuser xtensor)
