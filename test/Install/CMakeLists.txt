# A project of its own, which scripts/test builds against an installed Fuser.
cmake_minimum_required(VERSION 4.4)
project(Consumer CXX)

find_package(Fuser 0.1 REQUIRED)
add_executable(consumer Main.cpp)
target_link_libraries(consumer PRIVATE Fuser::Fuser)
