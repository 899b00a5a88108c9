find_package(nlohmann_json 3 REQUIRED)
tirx_add_library(TirxManifest SOURCES Arguments.cpp CHeader.cpp CSpelling.cpp
                 Cubin.cpp DriverVersion.cpp DType.cpp Embed.cpp Expr.cpp Fatbin.cpp
                 Json.cpp LaunchPlan.cpp Manifest.cpp Overlap.cpp TensorMap.cpp Verify.cpp)
target_link_libraries(TirxManifest
                      PRIVATE $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)

# C headers hold the text of Views.inc, with `@` for their prefix.
file(READ Views.inc views)
string(REPLACE "tirx_" "@_" views "${views}")
file(GENERATE OUTPUT ViewsText.inc CONTENT "R\"c(\n${views})c\"\n")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS Views.inc)
set_source_files_properties(
  CHeader.cpp PROPERTIES INCLUDE_DIRECTORIES ${CMAKE_CURRENT_BINARY_DIR})

# These files are on the path of a launch.
set_source_files_properties(Arguments.cpp DType.cpp Expr.cpp LaunchPlan.cpp
                            Overlap.cpp PROPERTIES COMPILE_OPTIONS -O2)
