# A GEMM from C++, through libtirxrt:
#
#   cmake -B build -DCMAKE_PREFIX_PATH=WHERE_TIRXC_IS_INSTALLED -DARCH=sm_90a
#   cmake --build build && build/multiply

cmake_minimum_required(VERSION 3.21)
project(multiply CXX)
set(ARCH sm_100a CACHE STRING "The GPU to compile for")

find_package(tirx REQUIRED)
find_package(CUDAToolkit REQUIRED)

tirx_add_kernel(gemm ../../gemm/auto.tirx ARCH ${ARCH} DEFINE dtype=bfloat16
                DYNAMIC M N%8 K%8)

add_executable(multiply main.cpp)
target_compile_features(multiply PRIVATE cxx_std_17)
target_compile_definitions(multiply PRIVATE GEMM_CUBIN="${gemm_FILE}")
target_link_libraries(multiply PRIVATE gemm tirx::runtime CUDA::cudart_static)
