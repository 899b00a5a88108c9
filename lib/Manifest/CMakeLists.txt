find_package(nlohmann_json 3 REQUIRED)
tirx_add_library(TirxManifest SOURCES Arguments.cpp CHeader.cpp CSpelling.cpp
                 Cubin.cpp DType.cpp Embed.cpp Expr.cpp Json.cpp LaunchPlan.cpp
                 Manifest.cpp TensorMap.cpp Verify.cpp)
target_link_libraries(TirxManifest
                      PRIVATE $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)

# These files are on the path of a launch.
set_source_files_properties(Arguments.cpp DType.cpp Expr.cpp LaunchPlan.cpp
                            PROPERTIES COMPILE_OPTIONS -O2)
