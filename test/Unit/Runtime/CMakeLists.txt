# The runtime opens libcuda.so.1, and gets this one since it is loaded already.
# The pytest suites put its folder on LD_LIBRARY_PATH.
add_library(TirxFakeDriver SHARED)
tirx_configure_target(TirxFakeDriver SOURCES FakeDriver.cpp)
target_link_libraries(TirxFakeDriver PRIVATE TirxManifest)
target_compile_options(TirxFakeDriver PRIVATE -O0)
set_target_properties(
  TirxFakeDriver PROPERTIES OUTPUT_NAME cuda SOVERSION 1
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/fake-driver)

tirx_add_unit_test(Runtime SOURCES LaunchTest.cpp LINK tirxrt TirxFakeDriver)
