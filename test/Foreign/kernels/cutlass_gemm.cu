// A whole GEMM kernel as CUTLASS's builders assemble it: warp roles, multicast
// loads, tiles taken through cluster launch control, and stores through TMA.
//
// The test defines the macros. Run on the host, this program prints the launch
// that CUTLASS would make, as JSON. It needs no driver.

#define CUTLASS_ENABLE_DIRECT_CUDA_DRIVER_CALL

#include <cutlass/cutlass.h>

#include <cutlass/epilogue/collective/collective_builder.hpp>
#include <cutlass/gemm/collective/collective_builder.hpp>
#include <cutlass/gemm/kernel/gemm_universal.hpp>

#include <cinttypes>
#include <cstdio>
#include <cstring>

using namespace cutlass;

using TileShape =
    cute::Shape<cute::Int<TILE_M>, cute::Int<TILE_N>, cute::Int<TILE_K>>;
using ClusterShape =
    cute::Shape<cute::Int<CLUSTER_M>, cute::Int<CLUSTER_N>, cute::_1>;
using Units = std::conditional_t<SCALED, arch::OpClassBlockScaledTensorOp,
                                 arch::OpClassTensorOp>;

using Epilogue = epilogue::collective::CollectiveBuilder<
    arch::Sm100, Units, TileShape, ClusterShape,
    epilogue::collective::EpilogueTileAuto, float, float, void,
    layout::RowMajor, 8, TYPE_D, layout::RowMajor, 8,
    epilogue::collective::EpilogueScheduleAuto>::CollectiveOp;
using Mainloop = gemm::collective::CollectiveBuilder<
    arch::Sm100, Units, TYPE_A, layout::RowMajor, 128, TYPE_B,
    layout::ColumnMajor, 128, float, TileShape, ClusterShape,
    gemm::collective::StageCount<2>,
    gemm::collective::KernelScheduleAuto>::CollectiveOp;
using GemmKernel = gemm::kernel::GemmUniversal<cute::Shape<int, int, int, int>,
                                               Mainloop, Epilogue>;

extern "C" __global__ void __launch_bounds__(GemmKernel::MaxThreadsPerBlock, 1)
    entry(const __grid_constant__ GemmKernel::Params params) {
  extern __shared__ __align__(1024) char shared[];
  GemmKernel()(params, shared);
}

/// Stand-ins that the test replaces by its buffers and its tensor maps.
constexpr uint64_t BufferMark = 0xb0ffe400000000, MapMark = 0x7e4504000000000;

template <class Pointer> static void pointAt(Pointer &pointer, int buffer) {
  pointer = reinterpret_cast<Pointer>(BufferMark + 256 * buffer);
}

template <class T>
static void printList(const char *key, const T *items, int count) {
  std::printf("\"%s\": [", key);
  for (int i = 0; i < count; ++i)
    std::printf("%s%" PRIu64, i ? ", " : "", uint64_t(items[i]));
  std::printf("], ");
}

CUresult cuTensorMapEncodeTiled(
    CUtensorMap *map, CUtensorMapDataType type, cuuint32_t rank, void *base,
    const cuuint64_t *dims, const cuuint64_t *strides, const cuuint32_t *box,
    const cuuint32_t *steps, CUtensorMapInterleave, CUtensorMapSwizzle swizzle,
    CUtensorMapL2promotion, CUtensorMapFloatOOBfill) {
  static int count = 0;
  std::printf("%s{", count ? ", " : "");
  printList("dims", dims, rank);
  printList("strides", strides, rank - 1);
  printList("box", box, rank);
  printList("element_strides", steps, rank);
  std::printf("\"dtype\": %d, \"swizzle\": %d, \"base\": %" PRIu64 "}", type,
              swizzle, reinterpret_cast<uint64_t>(base));
  *map = {};
  map->opaque[0] = MapMark + count++;
  return CUDA_SUCCESS;
}

int main() {
  const int m = SIZE_M, n = SIZE_N, k = SIZE_K;
  GemmKernel::Arguments arguments{gemm::GemmUniversalMode::kGemm, {m, n, k, 1}};
  pointAt(arguments.mainloop.ptr_A, 0);
  pointAt(arguments.mainloop.ptr_B, 1);
  pointAt(arguments.epilogue.ptr_D, 2);
  cute::get<0>(arguments.mainloop.dA) = cute::get<0>(arguments.mainloop.dB) = k;
  cute::get<0>(arguments.epilogue.dD) = n;
#if SCALED
  using Scales = Mainloop::Sm1xxBlkScaledConfig;
  pointAt(arguments.mainloop.ptr_SFA, 3);
  pointAt(arguments.mainloop.ptr_SFB, 4);
  arguments.mainloop.layout_SFA =
      Scales::tile_atom_to_shape_SFA(arguments.problem_shape);
  arguments.mainloop.layout_SFB =
      Scales::tile_atom_to_shape_SFB(arguments.problem_shape);
#endif
  if (!GemmKernel::can_implement(arguments))
    return 1;

  std::printf("{\"tensor_maps\": [");
  const GemmKernel::Params params =
      GemmKernel::to_underlying_arguments(arguments, nullptr);
  std::printf("], ");
  uint64_t words[sizeof params / 8];
  std::memcpy(words, &params, sizeof words);
  printList("words", words, std::size(words));
  const dim3 grid = GemmKernel::get_grid_shape(params);
  const unsigned extents[] = {grid.x, grid.y, grid.z};
  printList("grid", extents, 3);
  std::printf("\"block\": [%u], \"shared_bytes\": %d}\n",
              GemmKernel::get_block_shape().x, GemmKernel::SharedStorageSize);
}
