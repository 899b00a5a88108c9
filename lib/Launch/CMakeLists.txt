find_package(nlohmann_json 3 REQUIRED)
tirx_add_library(
  TirxLaunch
  SOURCES Children.cpp Estimation.cpp Exit.cpp Files.cpp GpuLaunch.cpp
          Placement.cpp Program.cpp Reference.cpp Roofline.cpp Simulation.cpp
          Timing.cpp Tuner.cpp Tuning.cpp Workload.cpp
  LINK TirxRuntime TirxTensor nlohmann_json::nlohmann_json)
target_link_libraries(TirxLaunch PRIVATE $<LINK_ONLY:TirxDriver> $<LINK_ONLY:TirxSim>)
