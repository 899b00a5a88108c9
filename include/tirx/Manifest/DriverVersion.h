//===- DriverVersion.h - The CUDA driver that an image needs ----*- C++ -*-===//

#ifndef TIRX_MANIFEST_DRIVERVERSION_H
#define TIRX_MANIFEST_DRIVERVERSION_H

#include <string>
#include <string_view>
#include <utility>

namespace tirx::manifest {

/// The major and minor numbers of `.version`; zeros if there is none.
std::pair<int, int> findPtxVersion(std::string_view ptx);

/// The least result of cuDriverGetVersion with which a cubin or PTX loads, as
/// in 13000 for CUDA 13.0; 0 if the image does not say.
int neededDriverVersion(std::string_view image);

/// Says that the driver is too old for `image`, and what to do.
std::string describeOldDriver(std::string_view image);

} // namespace tirx::manifest

#endif // TIRX_MANIFEST_DRIVERVERSION_H
