# Helpers that declare the project's libraries and programs.

# MLIR's headers take 15 s a file to parse, and 1 s when precompiled.
set(TIRX_PCH ${PROJECT_BINARY_DIR}/MLIRHeaders.pch)
set(pchSource ${PROJECT_SOURCE_DIR}/cmake/MLIRHeaders.h)
string(TOUPPER "${CMAKE_BUILD_TYPE}" buildType)
separate_arguments(pchFlags UNIX_COMMAND
                   "${CMAKE_CXX_FLAGS} ${CMAKE_CXX_FLAGS_${buildType}}")
list(APPEND pchFlags ${TIRX_COMMON_FLAGS} -std=c++20)
list(TRANSFORM LLVM_INCLUDE_DIRS PREPEND -isystem OUTPUT_VARIABLE pchIncludes)
add_custom_command(
  OUTPUT ${TIRX_PCH}
  COMMAND ${CMAKE_CXX_COMPILER} ${pchFlags} ${pchIncludes}
          -fpch-instantiate-templates -Xclang -fno-pch-timestamp -x c++-header
          ${pchSource} -o ${TIRX_PCH}
  DEPENDS ${pchSource}
  COMMENT "Precompiling MLIR's headers")
add_custom_target(tirx-pch DEPENDS ${TIRX_PCH})
file(SHA256 ${pchSource} pchHash)
file(CONFIGURE OUTPUT ${TIRX_PCH}.sum
     CONTENT "${pchHash} ${LLVM_PACKAGE_VERSION} ${pchFlags}")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${pchSource})

# Applies the options that tirx_add_library and tirx_add_program share.
function(tirx_configure_target name)
  cmake_parse_arguments(ARG "LLVM;MLIR" "" "SOURCES;LINK" ${ARGN})
  target_sources(${name} PRIVATE ${ARG_SOURCES})
  target_link_libraries(${name} PUBLIC ${ARG_LINK})
  target_include_directories(
    ${name} PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                   $<BUILD_INTERFACE:${PROJECT_BINARY_DIR}/include>)
  if(ARG_LLVM OR ARG_MLIR)
    target_include_directories(${name} SYSTEM PUBLIC ${LLVM_INCLUDE_DIRS})
    target_link_libraries(${name} PUBLIC LLVMSupport)
  endif()
  if(ARG_MLIR)
    add_dependencies(${name} tirx-pch)
    target_compile_options(
      ${name} PRIVATE "SHELL:-Xclang -include-pch -Xclang ${TIRX_PCH}")
    set_source_files_properties(${ARG_SOURCES} PROPERTIES OBJECT_DEPENDS
                                                          ${TIRX_PCH})
  endif()
endfunction()

# tirx_add_library(name [LLVM] [MLIR] SOURCES file... [LINK library...])
# LLVM gives the library LLVM Support; MLIR adds the precompiled header too.
function(tirx_add_library name)
  add_library(${name} STATIC)
  tirx_configure_target(${name} ${ARGN})
endfunction()

# The same for a program, which then needs only libc and libm to run.
function(tirx_add_program name)
  add_executable(${name})
  tirx_configure_target(${name} ${ARGN})
  target_link_options(${name} PRIVATE ${TIRX_STATIC_RUNTIME})
endfunction()

# Adds every subdirectory that has a CMakeLists.txt.
function(tirx_add_subdirectories)
  file(GLOB lists CONFIGURE_DEPENDS */CMakeLists.txt)
  foreach(list IN LISTS lists)
    cmake_path(GET list PARENT_PATH directory)
    add_subdirectory(${directory})
  endforeach()
endfunction()

# tirx_tablegen(target Dir/File.td output generator [output generator]...)
# writes each output beside the .td file's place in the build's include tree.
function(tirx_tablegen target source)
  cmake_path(GET source PARENT_PATH directory)
  set(sourceDir ${PROJECT_SOURCE_DIR}/include/tirx)
  set(outputDir ${PROJECT_BINARY_DIR}/include/tirx/${directory})
  file(MAKE_DIRECTORY ${outputDir})
  file(GLOB definitions ${sourceDir}/${directory}/*.td)
  list(TRANSFORM LLVM_INCLUDE_DIRS PREPEND -I OUTPUT_VARIABLE includes)
  while(ARGN)
    list(POP_FRONT ARGN output generator)
    separate_arguments(generator)
    add_custom_command(
      OUTPUT ${outputDir}/${output}
      COMMAND ${LLVM_TOOLS_BINARY_DIR}/mlir-tblgen ${generator} ${includes}
              -I${PROJECT_SOURCE_DIR}/include ${sourceDir}/${source}
              --write-if-changed -o ${outputDir}/${output}
      DEPENDS ${definitions})
    list(APPEND outputs ${outputDir}/${output})
  endwhile()
  add_custom_target(${target} DEPENDS ${outputs})
endfunction()
