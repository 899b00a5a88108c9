# The built parts of the Python packages: the module tirxc._native, and the
# modules of tirx, which are generated from the standard library.

option(TIRX_BUILD_PYTHON "Build the Python packages, which need nanobind" OFF)
if(NOT TIRX_BUILD_PYTHON)
  return()
endif()
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(nanobind 3 REQUIRED CONFIG)
set(packages ${PROJECT_BINARY_DIR}/lib/python)

nanobind_add_module(
  _native NOMINSIZE NOSTRIP NB_SUPPRESS_WARNINGS
  native/Compiler.cpp native/Image.cpp native/Module.cpp native/Operands.cpp
  native/Simulator.cpp native/WarmCalls.cpp native/Worker.cpp)
set_target_properties(_native PROPERTIES LIBRARY_OUTPUT_DIRECTORY
                                         ${packages}/tirxc)
target_include_directories(_native PRIVATE ../tirxc)
target_include_directories(_native SYSTEM PRIVATE ${LLVM_INCLUDE_DIRS}
                                                  ${TIRX_DLPACK_INCLUDE_DIR})
target_link_libraries(_native PRIVATE TirxCommands)
target_link_options(
  _native PRIVATE ${TIRX_STATIC_RUNTIME}
  -Wl,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/native/exports.map)
# These files are on the path of a launch.
set_source_files_properties(native/Operands.cpp native/WarmCalls.cpp
                            PROPERTIES COMPILE_OPTIONS -O2)

file(GLOB_RECURSE stdlibFiles CONFIGURE_DEPENDS
     ${PROJECT_SOURCE_DIR}/stdlib/tirx/*.tirx)
add_custom_command(
  OUTPUT ${packages}/tirx/T.py
  COMMAND Python::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/generate_tirx.py
          ${PROJECT_SOURCE_DIR}/stdlib ${packages}
  DEPENDS generate_tirx.py ${stdlibFiles}
  COMMENT "Generating the package tirx")
add_custom_target(python ALL DEPENDS _native ${packages}/tirx/T.py)

# A wheel has them among the packages' own files, where editors look.
set(destination lib/python)
if(SKBUILD)
  set(destination ${SKBUILD_PLATLIB_DIR})
endif()
install(TARGETS _native DESTINATION ${destination}/tirxc COMPONENT Python)
install(DIRECTORY ${packages}/tirx DESTINATION ${destination} COMPONENT Python
        PATTERN __pycache__ EXCLUDE)
