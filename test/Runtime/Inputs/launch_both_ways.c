/* Launches a kernel through its header, kernel.h, and then through libtirxrt,
   for each line "a b" of stdin. The fake driver prints the launches. The macros
   HEADER and LIBRARY are the arguments of each way. If EXTENT_COUNT is 2, a and
   b are the extents `rows` and `pitch`. */

#include "kernel.h"
#include "tirx/tirxrt.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv) {
  CUcontext context;
  cuDevicePrimaryCtxRetain(&context, 0);
  cuCtxPushCurrent(context);

  tirx_kernel *loaded;
  if (argc != 2 || tirx_load(k_image, sizeof k_image, argv[1], &loaded))
    return 1;
  k_kernel kernel;
  k_result result = k_load(&kernel);
  if (result.code)
    printf("failed: %s\n", result.message);

  int64_t a, b;
  while (scanf("%" SCNd64 "%" SCNd64, &a, &b) == 2) {
    result = k_launch(&kernel, HEADER, (CUstream)7);
    if (result.code)
      printf("refused: %s\n", result.message);

    tirx_arg args[] = {LIBRARY};
    tirx_extent extents[] = {{"rows", a}, {"pitch", b}};
    tirx_launch_options options = {(void *)7, extents, EXTENT_COUNT, 0, 0};
    if (tirx_launch_with(loaded, args, sizeof args / sizeof *args, &options))
      printf("refused: %s\n", tirx_last_error());
  }
  k_unload(&kernel);
  tirx_free(loaded);
  return 0;
}
