# What find_package(tirx) loads: the targets tirx::tirxc, tirx::runtime and
# tirx::runtime_static, and the function below.

if(CMAKE_VERSION VERSION_LESS 3.21)
  set(tirx_FOUND FALSE)
  set(tirx_NOT_FOUND_MESSAGE "tirx needs CMake 3.21 or later")
  return()
endif()
cmake_policy(VERSION 3.21)
include(${CMAKE_CURRENT_LIST_DIR}/tirxTargets.cmake)

# tirx_add_kernel(name source [EMIT cubin|fatbin|ptx|header] [ENTRY entry]
#                 [ARCH arch...] [DEFINE NAME=VALUE...]
#                 [DYNAMIC NAME[%MULTIPLE]...] [INCLUDE dir...] [OPTIONS option...])
#
# Compiles a kernel, again whenever a source that it imports changes, and sets
# <name>_FILE to the result. A target that links to `name` is built after it,
# and can include a header as "<name>.h".
function(tirx_add_kernel name source)
  cmake_parse_arguments(PARSE_ARGV 2 ARG "" "EMIT;ENTRY"
                        "ARCH;DEFINE;DYNAMIC;INCLUDE;OPTIONS")
  if(DEFINED ARG_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR
            "tirx_add_kernel: unknown arguments: ${ARG_UNPARSED_ARGUMENTS}")
  endif()
  list(JOIN ARG_ARCH , ARG_ARCH)
  if(NOT DEFINED ARG_EMIT AND ARG_ARCH MATCHES ",")
    set(extension fatbin)
  elseif(NOT DEFINED ARG_EMIT)
    set(extension cubin)
  elseif(ARG_EMIT MATCHES "^(cubin|fatbin|ptx)$")
    set(extension ${ARG_EMIT})
  elseif(ARG_EMIT STREQUAL "header")
    set(extension h)
    string(MAKE_C_IDENTIFIER ${name} prefix)
    list(APPEND ARG_OPTIONS --prefix=${prefix})
  else()
    message(FATAL_ERROR "tirx_add_kernel: EMIT takes cubin, fatbin, ptx or "
                        "header, not ${ARG_EMIT}")
  endif()

  list(TRANSFORM ARG_ENTRY PREPEND --entry=)
  list(TRANSFORM ARG_ARCH PREPEND --arch=)
  list(TRANSFORM ARG_DEFINE PREPEND -D)
  list(TRANSFORM ARG_DYNAMIC PREPEND --dynamic=)
  foreach(directory IN LISTS ARG_INCLUDE)
    cmake_path(ABSOLUTE_PATH directory NORMALIZE)
    list(APPEND ARG_OPTIONS -I${directory})
  endforeach()
  cmake_path(ABSOLUTE_PATH source NORMALIZE)

  set(folder ${CMAKE_CURRENT_BINARY_DIR}/tirx-kernels)
  set(output ${folder}/${name}.${extension})
  file(MAKE_DIRECTORY ${folder})
  add_custom_command(
    OUTPUT ${output}
    COMMAND tirx::tirxc ${source} ${ARG_ENTRY} ${ARG_ARCH} ${ARG_DEFINE}
            ${ARG_DYNAMIC} ${ARG_OPTIONS} -o ${output} --depfile ${output}.d
    DEPENDS tirx::tirxc ${source}
    DEPFILE ${output}.d
    COMMENT "Compiling the kernel ${name}"
    VERBATIM)
  add_library(${name} INTERFACE ${output})
  target_include_directories(${name} INTERFACE ${folder})
  set(${name}_FILE ${output} PARENT_SCOPE)
endfunction()
