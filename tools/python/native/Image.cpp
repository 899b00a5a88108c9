//===- Image.cpp - A loaded kernel, for Python ----------------------------===//

#include "Image.h"

#include "Worker.h"
#include "tirx/Driver/Compile.h"
#include "tirx/Runtime/CudaDriver.h"

#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>

#include <algorithm>

namespace tirx::python {

namespace cuda = runtime::cuda;

void check(tirx_status status) {
  if (status == TIRX_ERROR_ARGUMENT)
    raiseError("ArgumentError", tirx_last_error());
  if (status == TIRX_ERROR_NO_DRIVER || status == TIRX_ERROR_DEVICE)
    raiseError("MissingError", tirx_last_error());
  if (status != TIRX_OK)
    raiseError("Error", tirx_last_error());
}

Image::Image(const std::string &bytes,
             const std::optional<std::string> &manifest) {
  tirx_kernel *loaded = nullptr;
  check(tirx_load(bytes.data(), bytes.size(),
                  manifest ? manifest->c_str() : nullptr, &loaded));
  kernel.reset(loaded);
  size_t count = 0;
  const tirx_parameter *first = tirx_parameters(loaded, &count);
  parameters = {first, count};
}

tirx_status Image::launch(std::span<const tirx_arg> args, void *stream,
                          std::span<const tirx_extent> extents) const {
  tirx_launch_options options{stream, extents.data(), extents.size(),
                              /*sm_count=*/0, TIRX_FOLLOW_TENSORS};
  nb::gil_scoped_release released;
  return tirx_launch_with(kernel.get(), args.data(), args.size(), &options);
}

/// Takes None, a float, the bits of an integer, or a DLPack capsule.
static tirx_arg toArgument(nb::handle value) {
  if (value.is_none())
    return tirx_pointer(0);
  if (nb::isinstance<nb::float_>(value))
    return tirx_float(nb::cast<double>(value));
  if (nb::isinstance<nb::int_>(value))
    return tirx_int(
        static_cast<int64_t>(PyLong_AsUnsignedLongLongMask(value.ptr())));
  return tirx_tensor(nb::cast<nb::capsule>(value).data("dltensor"));
}

static void launchOnCapsules(const Image &image, const nb::list &values,
                             uintptr_t stream,
                             const std::map<std::string, int64_t> &sizes) {
  std::vector<tirx_arg> args;
  for (nb::handle value : values)
    args.push_back(toArgument(value));
  std::vector<tirx_extent> extents;
  extents.reserve(sizes.size());
  for (const auto &[name, size] : sizes)
    extents.push_back({name.c_str(), size});
  check(image.launch(args, reinterpret_cast<void *>(stream), extents));
}

static nb::tuple describeGpu(int device) {
  auto describe = [device] {
    cuda::Gpu gpu(device);
    for (const std::string &arch : driver::supportedArchs())
      if (gpu.canRun(arch, /*isCubin=*/true))
        return std::tuple(arch, gpu.smCount, gpu.description());
    runtime::fail(TIRX_ERROR_DEVICE, "tirxc cannot compile for ",
                  gpu.description());
  };
  auto [arch, sms, description] = computeAside("Error", describe).first;
  return nb::make_tuple(arch, sms, description);
}

void bindImage(nb::module_ &module) {
  nb::class_<Image>(module, "Image")
      .def(nb::init<const std::string &, const std::optional<std::string> &>(),
           nb::arg(), nb::arg().none())
      .def_prop_ro("manifest", &Image::getManifest)
      .def("launch", launchOnCapsules);
  module.def("describe_gpu", describeGpu);
}

} // namespace tirx::python
