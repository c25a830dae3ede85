add_library(FuserRandomGraphs STATIC
  Budgets.cpp
  Draft.cpp
  Elements.cpp
  Generate.cpp
  Run.cpp
  Shrink.cpp
  Steps.cpp
  Trial.cpp
)
target_include_directories(FuserRandomGraphs PUBLIC ${CMAKE_CURRENT_SOURCE_DIR}/..)
target_link_libraries(FuserRandomGraphs PUBLIC Fuser)

add_executable(fuser-random-graphs Main.cpp)
target_link_libraries(fuser-random-graphs PRIVATE FuserRandomGraphs)
