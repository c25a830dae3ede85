# lit tests: run `lit build/test`, or any file or folder below it.
configure_file(lit.site.cfg.py.in lit.site.cfg.py @ONLY)

find_package(GTest CONFIG REQUIRED)
add_subdirectory(internal)
add_subdirectory(random)
add_subdirectory(fuzz)
add_subdirectory(unit)
