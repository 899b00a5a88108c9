# Compiler and linker settings shared by every target.

# Assertions stay on in release builds: a stop beats a wrong kernel. The time
# of a compile is spent inside LLVM's libraries, so our own code takes -O1,
# which builds much faster; a library with hot loops asks for more.
set(CMAKE_CXX_FLAGS_RELEASE "-O1")
set(TIRX_COMMON_FLAGS -ffunction-sections -fdata-sections -fPIC)
option(TIRX_SANITIZE "Build with ASan, UBSan and libFuzzer's counters" OFF)
if(TIRX_SANITIZE)
  # Counting edges is cheap; a call at every comparison would slow the tests too.
  list(APPEND TIRX_COMMON_FLAGS -fsanitize=address,undefined,fuzzer-no-link
       -fno-sanitize-coverage=trace-cmp,indirect-calls,stack-depth
       -fno-sanitize-recover=all -gline-tables-only)
  # With the sanitizers' shared runtime, any program can load our libraries.
  execute_process(
    COMMAND ${CMAKE_CXX_COMPILER} -print-runtime-dir
    OUTPUT_VARIABLE runtimeDir OUTPUT_STRIP_TRAILING_WHITESPACE)
  add_link_options(-fsanitize=address,undefined -shared-libasan
                   -Wl,-rpath,${runtimeDir})
else()
  # Only here: ASan could not replace the `operator new` of a static libstdc++.
  set(TIRX_STATIC_RUNTIME -static-libstdc++ -static-libgcc -Wl,--as-needed)
endif()
add_compile_options(${TIRX_COMMON_FLAGS} -Wall -Wextra -Wno-unused-parameter
                    -Wno-missing-field-initializers)
add_link_options(-fuse-ld=lld -Wl,--gc-sections)

find_program(TIRX_CCACHE ccache)
if(TIRX_CCACHE)
  # Relative paths and the precompiled header's checksum file let several
  # checkouts share one cache.
  set(CMAKE_CXX_COMPILER_LAUNCHER
      env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR} CCACHE_NOHASHDIR=1
      CCACHE_PCH_EXTSUM=1
      CCACHE_SLOPPINESS=pch_defines,time_macros,include_file_mtime,include_file_ctime
      ${TIRX_CCACHE})
endif()
