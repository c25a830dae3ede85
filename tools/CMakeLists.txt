add_executable(fuser-opt fuser-opt/Main.cpp)
target_link_libraries(fuser-opt PRIVATE Fuser)

add_library(FuserRunInputs STATIC fuser-run/Npy.cpp fuser-run/Options.cpp)
target_link_libraries(FuserRunInputs PUBLIC Fuser)
add_executable(fuser-run fuser-run/Main.cpp)
target_link_libraries(fuser-run PRIVATE FuserRunInputs)
