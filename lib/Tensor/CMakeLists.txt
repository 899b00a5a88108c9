tirx_add_library(TirxTensor SOURCES Compare.cpp Npy.cpp Tensor.cpp
                 LINK TirxManifest)
target_compile_options(TirxTensor PRIVATE -O2)
