tirx_add_library(TirxLayout LLVM SOURCES HardwareLayouts.cpp Layout.cpp)
