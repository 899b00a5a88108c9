//===- CHeader.h - A kernel as a self-contained C header --------*- C++ -*-===//

#ifndef TIRX_MANIFEST_CHEADER_H
#define TIRX_MANIFEST_CHEADER_H

#include "tirx/Manifest/Fatbin.h"

#include <string>
#include <string_view>

namespace tirx::manifest {

/// Returns C99 that holds `images`, with functions that load the first that the
/// GPU runs, and that check and launch as planLaunch does. Every name that it
/// defines starts with `prefix`; it fails if that is no C identifier.
Result<std::string> toCHeader(const std::vector<Image> &images,
                              std::string_view prefix);

} // namespace tirx::manifest

#endif // TIRX_MANIFEST_CHEADER_H
