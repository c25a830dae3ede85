find_package(Python 3.11 REQUIRED
  COMPONENTS Interpreter Development.Module
  OPTIONAL_COMPONENTS Development.SABIModule)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE)
find_package(nanobind 3 CONFIG REQUIRED)

# From Python 3.12 on, one module serves all later versions.
nanobind_add_module(_core STABLE_ABI NOMINSIZE NOSTRIP NB_SUPPRESS_WARNINGS
  Bindings/Arrays.cpp
  Bindings/BoxedGraph.cpp
  Bindings/Builder.cpp
  Bindings/Callback.cpp
  Bindings/DLPack.cpp
  Bindings/Dispatcher.cpp
  Bindings/Exchange.cpp
  Bindings/Functions.cpp
  Bindings/Module.cpp
  Bindings/Ops.cpp
  Bindings/Subscript.cpp
  Bindings/Torch.cpp
)
find_package(Boost CONFIG REQUIRED)
target_link_libraries(_core PRIVATE Fuser Boost::headers)
target_compile_definitions(_core PRIVATE FUSER_VERSION="${PROJECT_VERSION}")

# Outside a wheel the module lies among its sources, which .venv imports.
if(SKBUILD)
  set(package ${CMAKE_CURRENT_BINARY_DIR}/fuser)
else()
  set(package ${CMAKE_CURRENT_SOURCE_DIR}/fuser)
  file(CREATE_LINK ${CMAKE_RUNTIME_OUTPUT_DIRECTORY} ${package}/bin SYMBOLIC)
endif()
set_target_properties(_core PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${package} INSTALL_RPATH $ORIGIN/lib)

cmake_path(GET package PARENT_PATH root)
nanobind_add_stub(FuserStubs MODULE fuser._core RECURSIVE
  OUTPUT ${package}/_core/__init__.pyi ${package}/_core/ops.pyi
  PYTHON_PATH ${root} DEPENDS _core)

if(SKBUILD)
  install(TARGETS _core DESTINATION .)
  install(TARGETS Fuser FuserRuntime DESTINATION lib)
  install(TARGETS fuser-opt fuser-run DESTINATION bin)
  # The runtime loads cuBLASLt from NVIDIA's wheel, which lies beside this one.
  set_target_properties(FuserRuntime PROPERTIES
    INSTALL_RPATH $ORIGIN/../../nvidia/cu13/lib)
  install(DIRECTORY ${package}/_core DESTINATION .)
endif()
