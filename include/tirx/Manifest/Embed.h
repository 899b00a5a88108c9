//===- Embed.h - The manifest inside PTX and cubins -------------*- C++ -*-===//

#ifndef TIRX_MANIFEST_EMBED_H
#define TIRX_MANIFEST_EMBED_H

#include "tirx/Manifest/Manifest.h"

#include <string>
#include <string_view>

namespace tirx::manifest {

/// The text to append to a PTX module. It defines the initialized global array
/// `__tirx_manifest`, which ptxas keeps.
std::string embeddingFor(const Manifest &manifest);

/// Whether `image` starts as an ELF file does.
bool isCubin(std::string_view image);

/// Reads the manifest that is embedded in PTX text or in a cubin.
Result<Manifest> extract(std::string_view image);

} // namespace tirx::manifest

#endif // TIRX_MANIFEST_EMBED_H
