find_package(nlohmann_json 3 REQUIRED)
find_package(Threads REQUIRED)
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
tirx_add_library(TirxSim SOURCES ${sources} LINK TirxManifest Threads::Threads)
target_include_directories(TirxSim PRIVATE .)
target_link_libraries(TirxSim
                      PRIVATE $<BUILD_INTERFACE:nlohmann_json::nlohmann_json>)
# Registers are read as several types, and each operation must round once.
target_compile_options(TirxSim PRIVATE -O2 -fno-strict-aliasing
                                       -ffp-contract=off -fno-math-errno)
