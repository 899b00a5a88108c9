find_package(CLI11 2 REQUIRED)
find_package(nlohmann_json 3 REQUIRED)
# A library, so that the Python module reads options as the program does.
tirx_add_library(
  TirxCommands
  SOURCES Batch.cpp Bench.cpp Check.cpp CommandLine.cpp Compile.cpp Depfile.cpp
          Estimate.cpp Explain.cpp Layout.cpp Run.cpp Tune.cpp
  LINK TirxLaunch CLI11::CLI11 nlohmann_json::nlohmann_json)
set_source_files_properties(
  CommandLine.cpp PROPERTIES COMPILE_OPTIONS -O0
  COMPILE_DEFINITIONS TIRX_VERSION="${PROJECT_VERSION}")
target_link_libraries(TirxCommands PRIVATE $<LINK_ONLY:TirxInspect>)

tirx_add_program(tirxc SOURCES Main.cpp LINK TirxCommands)
