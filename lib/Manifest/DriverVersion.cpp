//===- DriverVersion.cpp - The CUDA driver that an image needs ------------===//

#include "tirx/Manifest/DriverVersion.h"

#include "tirx/Manifest/Cubin.h"
#include "tirx/Manifest/Embed.h"
#include "tirx/Manifest/Message.h"

#include <cctype>

namespace tirx::manifest {

std::pair<int, int> findPtxVersion(std::string_view ptx) {
  constexpr std::string_view directive = ".version ";
  size_t at =
      ptx.starts_with(directive) ? 0 : ptx.find(concat("\n", directive));
  if (at == std::string_view::npos)
    return {};
  std::string_view number = ptx.substr(ptx.find(' ', at) + 1, 3);
  if (number.size() < 3 || number[1] != '.' ||
      !std::isdigit(static_cast<unsigned char>(number[0])) ||
      !std::isdigit(static_cast<unsigned char>(number[2])))
    return {};
  return {number[0] - '0', number[2] - '0'};
}

/// The driver compiles PTX, so it must know that very version.
static int neededForPtx(std::string_view ptx) {
  auto [major, minor] = findPtxVersion(ptx);
  if (!major)
    return 0;
  major += 4;
  // CUDA 12.5 and 12.6 share PTX 8.5.
  return (major * 1000) + ((minor + (major == 12 && minor > 5)) * 10);
}

int neededDriverVersion(std::string_view image) {
  // A cubin loads on every driver of its toolkit's major release.
  return isCubin(image) ? findToolkitVersion(image) / 10 * 1000
                        : neededForPtx(image);
}

std::string describeOldDriver(std::string_view image) {
  int version = neededDriverVersion(image);
  return concat("the CUDA driver is too old for this ",
                isCubin(image) ? "cubin" : "PTX", "; update it",
                version ? concat(" to one for CUDA ", version / 1000, ".",
                                 version % 1000 / 10, " or later")
                        : "",
                version == 13000 ? " (driver 580 or later)" : "",
                ", or install NVIDIA's cuda-compat package");
}

} // namespace tirx::manifest
