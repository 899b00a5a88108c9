//===- tirxrt.h - Loading and launching kernels from tirxc ------*- C++ -*-===//

#ifndef TIRX_TIRXRT_H
#define TIRX_TIRXRT_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

// NOLINTBEGIN: this is C, with the names and the habits of C.

#define TIRX_API __attribute__((visibility("default")))

/// Every function may be called from several threads at once, on one kernel
/// too, except that nothing may use a kernel while it is being freed.
typedef struct tirx_kernel tirx_kernel;

typedef enum tirx_status {
  TIRX_OK = 0,
  /// The arguments do not suit the kernel.
  TIRX_ERROR_ARGUMENT = 1,
  /// A file cannot be read.
  TIRX_ERROR_FILE = 2,
  /// The cubin, the PTX or the manifest is damaged.
  TIRX_ERROR_IMAGE = 3,
  /// The manifest is newer than this library.
  TIRX_ERROR_VERSION = 4,
  /// The CUDA driver is missing or too old, or finds no GPU.
  TIRX_ERROR_NO_DRIVER = 5,
  /// No context is current, or its GPU has another architecture.
  TIRX_ERROR_DEVICE = 6,
  /// A call to the driver failed.
  TIRX_ERROR_DRIVER = 7,
  /// The host is out of memory.
  TIRX_ERROR_MEMORY = 8
} tirx_status;

/// Explains the calling thread's latest failure, and lasts until its next.
TIRX_API const char *tirx_last_error(void);

/// Loads a cubin, a fatbin or PTX. This needs neither a GPU nor the driver.
TIRX_API tirx_status tirx_load_file(const char *path, tirx_kernel **kernel);

/// The same from memory, which is copied. `manifest` is JSON, or null to use
/// the one in the image.
TIRX_API tirx_status tirx_load(const void *image, size_t size,
                               const char *manifest, tirx_kernel **kernel);

/// The kernel's launches must have ended, and no CUDA graph that holds one may
/// run again. Null is allowed.
TIRX_API void tirx_free(tirx_kernel *kernel);

typedef struct tirx_parameter {
  const char *name;
  /// Such as "bfloat16".
  const char *dtype;
  int is_buffer;
  int is_written;
  size_t rank;
  /// -1 stands for a dynamic extent.
  const int64_t *shape;
  /// Of a buffer's address, in bytes.
  size_t alignment;
} tirx_parameter;

/// What these return lasts as long as the kernel. For a fatbin, `tirx_arch`
/// lists the targets, and `tirx_manifest` is that of the first.
TIRX_API const tirx_parameter *tirx_parameters(const tirx_kernel *kernel,
                                               size_t *count);
TIRX_API const char *tirx_arch(const tirx_kernel *kernel);
TIRX_API const char *tirx_manifest(const tirx_kernel *kernel);

enum {
  TIRX_ARG_TENSOR = 1,
  TIRX_ARG_POINTER = 2,
  TIRX_ARG_INT = 3,
  TIRX_ARG_FLOAT = 4
};

/// Make one with the four functions below.
typedef struct tirx_arg {
  int64_t kind;
  union {
    const void *tensor;
    uint64_t pointer;
    int64_t integer;
    double real;
  } value;
} tirx_arg;

/// Takes a `const DLTensor *`, which need only last until the launch returns.
static inline tirx_arg tirx_tensor(const void *tensor) {
  tirx_arg arg = {TIRX_ARG_TENSOR, {tensor}};
  return arg;
}

/// Takes a device address, trusting that it has the parameter's type and shape.
static inline tirx_arg tirx_pointer(uint64_t address) {
  tirx_arg arg = {TIRX_ARG_POINTER, {NULL}};
  arg.value.pointer = address;
  return arg;
}

static inline tirx_arg tirx_int(int64_t value) {
  tirx_arg arg = {TIRX_ARG_INT, {NULL}};
  arg.value.integer = value;
  return arg;
}

static inline tirx_arg tirx_float(double value) {
  tirx_arg arg = {TIRX_ARG_FLOAT, {NULL}};
  arg.value.real = value;
  return arg;
}

/// Checks the arguments, one for each parameter, and queues the kernel on
/// `stream` (a CUstream or cudaStream_t) in the current context. A buffer that
/// the kernel writes must overlap no other, unless the manifest's `in_place`
/// lets the two be one tensor. After a failure, the kernel has not been queued.
TIRX_API tirx_status tirx_launch(tirx_kernel *kernel, const tirx_arg *args,
                                 size_t count, void *stream);

typedef struct tirx_extent {
  const char *name;
  int64_t value;
} tirx_extent;

enum {
  /// Unless the current context is on the tensors' GPU, launch in the primary
  /// context of that GPU, which is then kept until the process ends. Managed
  /// tensors pick no GPU: with only those, the current context serves, or else
  /// GPU 0.
  TIRX_FOLLOW_TENSORS = 1
};

/// All zeros give the behaviour of tirx_launch on the default stream.
typedef struct tirx_launch_options {
  void *stream;
  /// The dynamic extents and strides that no tensor argument gives.
  const tirx_extent *extents;
  size_t extent_count;
  /// Size the grid as if the GPU had this many SMs.
  uint32_t sm_count;
  uint32_t flags;
} tirx_launch_options;

TIRX_API tirx_status tirx_launch_with(tirx_kernel *kernel, const tirx_arg *args,
                                      size_t count,
                                      const tirx_launch_options *options);

// NOLINTEND

#ifdef __cplusplus
}
#endif

#endif // TIRX_TIRXRT_H
