# Finds LLVM and MLIR 22 and arranges for them to be linked statically.

find_package(MLIR 22.1 REQUIRED CONFIG HINTS /usr/lib/llvm-22/lib/cmake/mlir)

# Debian's static MLIR libraries name the shared LLVM library, which would
# register every command-line option a second time.
foreach(library IN LISTS MLIR_ALL_LIBS MLIR_EXPORTED_TARGETS)
  if(TARGET ${library})
    get_target_property(needs ${library} INTERFACE_LINK_LIBRARIES)
    if(needs)
      list(TRANSFORM needs REPLACE "^LLVM$" "LLVMSupport")
      set_target_properties(${library} PROPERTIES INTERFACE_LINK_LIBRARIES
                                                  "${needs}")
    endif()
  endif()
endforeach()

# The result should need nothing but libc and libm where it runs.
find_library(TIRX_STATIC_ZLIB libz.a REQUIRED)
find_library(TIRX_STATIC_ZSTD libzstd.a REQUIRED)
get_target_property(needs LLVMSupport INTERFACE_LINK_LIBRARIES)
list(TRANSFORM needs REPLACE "^ZLIB::ZLIB$" ${TIRX_STATIC_ZLIB})
list(TRANSFORM needs REPLACE "^zstd::.*$" ${TIRX_STATIC_ZSTD})
list(FILTER needs EXCLUDE REGEX "z3")
set_target_properties(LLVMSupport PROPERTIES INTERFACE_LINK_LIBRARIES "${needs}")
