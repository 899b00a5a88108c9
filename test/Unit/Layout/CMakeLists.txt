tirx_add_unit_test(Layout LLVM SOURCES LayoutTest.cpp LINK TirxLayout)
