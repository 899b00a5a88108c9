//===- Fatbin.h - One kernel for several targets ----------------*- C++ -*-===//

#ifndef TIRX_MANIFEST_FATBIN_H
#define TIRX_MANIFEST_FATBIN_H

#include "tirx/Manifest/Manifest.h"

#include <string>
#include <string_view>
#include <vector>

namespace tirx::manifest {

/// A cubin or PTX, with how to launch it.
struct Image {
  std::string bytes;
  Manifest manifest;
};

/// The compute capabilities that run an image, as in 90 for 9.0.
struct Capabilities {
  /// For a cubin or for PTX that was made for `arch`, such as "sm_90a".
  Capabilities(std::string_view arch, bool isCubin);

  bool contains(int capability) const {
    return least <= capability && capability <= most;
  }

  int least = 0;
  int most = 0;
};

bool isFatbin(std::string_view file);

/// Puts unsealed cubins and PTX into NVIDIA's container. It fails unless they
/// all take the same arguments.
Result<std::string> makeFatbin(const std::vector<std::string> &images);

/// The images of a fatbin, or else the file itself. A GPU should take the first
/// that it runs: cubins come before PTX, and new targets before old.
Result<std::vector<Image>> readImages(std::string_view file);

/// As in "sm_90a, sm_80".
std::string listArchs(const std::vector<Image> &images);

} // namespace tirx::manifest

#endif // TIRX_MANIFEST_FATBIN_H
