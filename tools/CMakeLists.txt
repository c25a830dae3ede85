add_executable(fuser-opt fuser-opt/Main.cpp)
target_link_libraries(fuser-opt PRIVATE Fuser)
