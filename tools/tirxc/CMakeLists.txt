find_package(CLI11 2 REQUIRED)
find_package(nlohmann_json 3 REQUIRED)
tirx_add_program(
  tirxc
  SOURCES Batch.cpp Bench.cpp Check.cpp Children.cpp CommandLine.cpp Compile.cpp
          Depfile.cpp Exit.cpp Explain.cpp Files.cpp GpuLaunch.cpp Layout.cpp
          Main.cpp Placement.cpp Program.cpp Reference.cpp Roofline.cpp Run.cpp
          Simulation.cpp Timing.cpp Tune.cpp Tuning.cpp Workload.cpp
  LINK TirxRuntime TirxTensor CLI11::CLI11 nlohmann_json::nlohmann_json)
set_source_files_properties(
  CommandLine.cpp PROPERTIES COMPILE_OPTIONS -O0
  COMPILE_DEFINITIONS TIRX_VERSION="${PROJECT_VERSION}")

target_link_libraries(tirxc PRIVATE $<LINK_ONLY:TirxDriver> $<LINK_ONLY:TirxInspect>
                                    $<LINK_ONLY:TirxSim>)
