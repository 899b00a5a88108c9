//===- CApi.cpp - The functions of tirxrt.h -------------------------------===//

#include "KernelFile.h"
#include "tirx/Manifest/Arguments.h"
#include "tirx/Runtime/ReadFile.h"
#include "tirx/tirxrt.h"

using namespace tirx;
using namespace tirx::runtime;

/// A KernelFile, and the storage for what the C API tells about it.
struct tirx_kernel {
  tirx_kernel(std::string_view image, const char *manifestJson);

  KernelFile file;
  std::string json;
  std::vector<std::vector<int64_t>> shapes;
  std::vector<tirx_parameter> parameters;
};

tirx_kernel::tirx_kernel(std::string_view image, const char *manifestJson)
    : file(image, manifestJson) {
  const manifest::Manifest &first = file.getKernels()[0].getManifest();
  json = toJson(first);
  for (const manifest::Parameter &parameter : first.parameters) {
    std::vector<int64_t> &shape = shapes.emplace_back();
    for (const manifest::Expr &extent : parameter.shape)
      shape.push_back(extent.isConstant() ? extent.value : -1);
    // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): a literal.
    const char *dtype = nameOf(parameter.dtype).data();
    parameters.push_back({parameter.name.c_str(), dtype, parameter.isBuffer(),
                          /*is_written=*/0, shape.size(), shape.data()});
  }
  for (const Kernel &kernel : file.getKernels())
    for (auto told = parameters.begin(); const manifest::Parameter &parameter :
                                         kernel.getManifest().parameters) {
      told->is_written |= parameter.written;
      told->alignment =
          std::max<size_t>(told->alignment, requiredAlignment(parameter));
      ++told;
    }
}

namespace {

thread_local std::string lastError;

/// Runs `body`, and lets no exception out.
tirx_status guarded(const auto &body) {
  try {
    body();
    return TIRX_OK;
  } catch (Failure &failure) {
    lastError = std::move(failure.message);
    return failure.status;
  } catch (const std::exception &) {
    lastError = "out of memory";
    return TIRX_ERROR_MEMORY;
  }
}

void requireNonNull(const void *pointer, const char *name) {
  if (!pointer)
    fail(TIRX_ERROR_ARGUMENT, "`", name, "` is null");
}

void clearResult(tirx_kernel **kernel) {
  requireNonNull(static_cast<const void *>(kernel), "kernel");
  *kernel = nullptr;
}

} // namespace

const char *tirx_last_error(void) { return lastError.c_str(); }

tirx_status tirx_load_file(const char *path, tirx_kernel **kernel) {
  return guarded([&] {
    clearResult(kernel);
    requireNonNull(path, "path");
    *kernel = new tirx_kernel(readFile(path), nullptr);
  });
}

tirx_status tirx_load(const void *image, size_t size, const char *manifest,
                      tirx_kernel **kernel) {
  return guarded([&] {
    clearResult(kernel);
    requireNonNull(image, "image");
    *kernel =
        new tirx_kernel({static_cast<const char *>(image), size}, manifest);
  });
}

void tirx_free(tirx_kernel *kernel) { delete kernel; }

const tirx_parameter *tirx_parameters(const tirx_kernel *kernel,
                                      size_t *count) {
  if (count)
    *count = kernel ? kernel->parameters.size() : 0;
  return kernel ? kernel->parameters.data() : nullptr;
}

const char *tirx_arch(const tirx_kernel *kernel) {
  return kernel ? kernel->file.getArchs().c_str() : nullptr;
}

const char *tirx_manifest(const tirx_kernel *kernel) {
  return kernel ? kernel->json.c_str() : nullptr;
}

tirx_status tirx_launch(tirx_kernel *kernel, const tirx_arg *args, size_t count,
                        void *stream) {
  tirx_launch_options options{.stream = stream};
  return tirx_launch_with(kernel, args, count, &options);
}

tirx_status tirx_launch_with(tirx_kernel *kernel, const tirx_arg *args,
                             size_t count, const tirx_launch_options *options) {
  return guarded([&] {
    requireNonNull(kernel, "kernel");
    requireNonNull(options, "options");
    kernel->file.launch(Call(args, count, *options));
  });
}
