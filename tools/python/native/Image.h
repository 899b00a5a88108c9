//===- Image.h - A loaded kernel, for Python --------------------*- C++ -*-===//

#ifndef TIRX_PYTHON_IMAGE_H
#define TIRX_PYTHON_IMAGE_H

#include "Module.h"
#include "tirx/tirxrt.h"

#include <memory>
#include <optional>
#include <span>

namespace tirx::python {

class Image {
public:
  Image(const std::string &bytes, const std::optional<std::string> &manifest);

  std::string getManifest() const { return tirx_manifest(kernel.get()); }
  std::span<const tirx_parameter> getParameters() const { return parameters; }

  /// Launches on the tensors' GPU. It lets go of the GIL, as a launch blocks
  /// when its stream's queue is full.
  tirx_status launch(std::span<const tirx_arg> args, void *stream,
                     std::span<const tirx_extent> extents = {}) const;

private:
  std::unique_ptr<tirx_kernel, void (*)(tirx_kernel *)> kernel{nullptr,
                                                               tirx_free};
  std::span<const tirx_parameter> parameters;
};

/// Raises the runtime's latest failure, unless `status` is success.
void check(tirx_status status);

} // namespace tirx::python

#endif // TIRX_PYTHON_IMAGE_H
