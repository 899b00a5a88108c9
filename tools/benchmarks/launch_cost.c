/* The host's time for a launch through libtirxrt, and for the same launch made
   directly. launch_cost.py builds and calls this. */

#include "tirx/tirxrt.h"

#include <cuda.h>
#include <stdio.h>
#include <stdlib.h>

#define CHECK(call)                                                            \
  do {                                                                         \
    int status = (call);                                                       \
    if (status) {                                                              \
      fprintf(stderr, "%s: error %d %s\n", #call, status, tirx_last_error());  \
      exit(1);                                                                 \
    }                                                                          \
  } while (0)

static tirx_kernel *kernel;
static tirx_arg args[3];
static CUstream stream;
static CUDA_KERNEL_NODE_PARAMS node;
static CUlaunchAttribute cluster = {.id =
                                        CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION};

/* Captures one launch, to learn what the library hands to the driver. */
void prepare(const void *image, size_t size, void **tensors, CUstream on) {
  CUgraph graph;
  CUgraphNode only;
  size_t count = 1;
  stream = on;
  for (int i = 0; i < 3; ++i)
    args[i] = tirx_tensor(tensors[i]);
  CHECK(tirx_load(image, size, NULL, &kernel));
  CHECK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
  CHECK(tirx_launch(kernel, args, 3, stream));
  CHECK(cuStreamEndCapture(stream, &graph));
  CHECK(cuGraphGetNodes(graph, &only, &count));
  CHECK(cuGraphKernelNodeGetParams(only, &node));
  CHECK(cuGraphKernelNodeGetAttribute(only, cluster.id, &cluster.value));
}

void launch_bare(int count) {
  CUlaunchConfig config = {node.gridDimX,
                           node.gridDimY,
                           node.gridDimZ,
                           node.blockDimX,
                           node.blockDimY,
                           node.blockDimZ,
                           node.sharedMemBytes,
                           stream,
                           &cluster,
                           cluster.value.clusterDim.x > 1};
  while (count--)
    CHECK(cuLaunchKernelEx(&config, node.func, node.kernelParams, NULL));
}

void launch_through_library(int count) {
  while (count--)
    CHECK(tirx_launch(kernel, args, 3, stream));
}
