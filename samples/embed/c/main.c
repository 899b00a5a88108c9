/* A GEMM from plain C. The header holds the kernel, so the program needs only
   the CUDA driver:

     tirxc ../../gemm/auto.tirx --arch sm_90a -D dtype=bfloat16 \
       --dynamic M --dynamic N%8 --dynamic K%8 --prefix gemm -o gemm.h
     cc -std=c99 -I/usr/local/cuda/include main.c -lcuda -o gemm && ./gemm
*/

#include "gemm.h"

#include <stdio.h>
#include <stdlib.h>

enum { M = 300, N = 520, K = 200 };

/* bfloat16 is the upper half of a float. */
static uint16_t a[M][K], b[N][K], d[M][N];

static float widen(uint16_t half) {
  uint32_t bits = (uint32_t)half << 16;
  float value;
  memcpy(&value, &bits, sizeof value);
  return value;
}

/* With -1, 0 and 1, every sum is exact. */
static uint16_t random_element(void) {
  static const uint16_t values[] = {0xbf80, 0, 0x3f80};
  return values[rand() % 3];
}

static void check_driver(CUresult code) {
  const char *message = "an unknown error in the CUDA driver";
  if (code == CUDA_SUCCESS)
    return;
  cuGetErrorString(code, &message);
  fprintf(stderr, "error: %s\n", message);
  exit(1);
}

static void check(gemm_result result) {
  if (result.code != CUDA_SUCCESS)
    fprintf(stderr, "error: %s\n", result.message);
  check_driver(result.code);
}

static void *upload(const void *host, size_t size) {
  CUdeviceptr address;
  check_driver(cuMemAlloc(&address, size));
  check_driver(cuMemcpyHtoD(address, host, size));
  return (void *)(uintptr_t)address;
}

static int count_wrong(void) {
  int wrong = 0;
  for (int m = 0; m < M; ++m)
    for (int n = 0; n < N; ++n) {
      float sum = 0;
      for (int k = 0; k < K; ++k)
        sum += widen(a[m][k]) * widen(b[n][k]);
      wrong += widen(d[m][n]) != sum;
    }
  return wrong;
}

int main(void) {
  for (int k = 0; k < K; ++k) {
    for (int m = 0; m < M; ++m)
      a[m][k] = random_element();
    for (int n = 0; n < N; ++n)
      b[n][k] = random_element();
  }
  memset(d, 0xff, sizeof d);

  CUcontext context;
  check_driver(cuInit(0));
  check_driver(cuDevicePrimaryCtxRetain(&context, 0));
  check_driver(cuCtxPushCurrent(context));
  void *result = upload(d, sizeof d);

  gemm_kernel kernel;
  check(gemm_load(&kernel));
  check(gemm_launch(&kernel, upload(a, sizeof a), upload(b, sizeof b), result,
                    M, N, K, NULL));
  check_driver(cuMemcpyDtoH(d, (uintptr_t)result, sizeof d));
  gemm_unload(&kernel);

  int wrong = count_wrong();
  printf("%d of %d elements are wrong\n", wrong, M * N);
  return wrong != 0;
}
