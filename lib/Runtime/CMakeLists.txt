find_path(TIRX_DLPACK_INCLUDE_DIR dlpack/dlpack.h REQUIRED)
tirx_add_library(TirxRuntime SOURCES Call.cpp CApi.cpp CudaDriver.cpp Kernel.cpp
                 KernelFile.cpp PreparedLaunch.cpp ReadFile.cpp Scratch.cpp
                 LINK TirxManifest ${CMAKE_DL_LIBS})
target_include_directories(TirxRuntime SYSTEM PRIVATE ${TIRX_DLPACK_INCLUDE_DIR})
target_compile_options(TirxRuntime PRIVATE -O2)

# libtirxrt, for other programs: each form holds the manifest library too.
set(objects $<TARGET_OBJECTS:TirxRuntime> $<TARGET_OBJECTS:TirxManifest>)
add_library(tirxrt SHARED ${objects})
add_library(tirxrt_static STATIC ${objects})
foreach(library tirxrt tirxrt_static)
  set_target_properties(
    ${library} PROPERTIES OUTPUT_NAME tirxrt LINKER_LANGUAGE CXX
                          ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
  target_include_directories(
    ${library} INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                         $<INSTALL_INTERFACE:include>)
endforeach()
target_link_libraries(tirxrt_static INTERFACE stdc++ m ${CMAKE_DL_LIBS})
set_target_properties(tirxrt PROPERTIES SOVERSION 1)
target_link_options(
  tirxrt PRIVATE ${TIRX_STATIC_RUNTIME} -Wl,-z,defs
  -Wl,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/tirxrt.map)
