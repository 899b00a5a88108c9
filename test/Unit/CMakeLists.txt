find_package(Catch2 2 REQUIRED)
tirx_add_library(TirxTestMain SOURCES Main.cpp LINK Catch2::Catch2)
target_compile_options(TirxTestMain PRIVATE -O0)

# tirx_add_unit_test(Layout ...) builds bin/LayoutTests; the other arguments
# are those of tirx_add_program.
function(tirx_add_unit_test name)
  tirx_add_program(${name}Tests ${ARGN})
  target_link_libraries(${name}Tests PRIVATE TirxTestMain)
  target_compile_options(${name}Tests PRIVATE -O0)
endfunction()

tirx_add_subdirectories()
