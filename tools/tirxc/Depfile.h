//===- Depfile.h - The files that a compile has read, for Make --*- C++ -*-===//

#ifndef TIRX_TOOLS_DEPFILE_H
#define TIRX_TOOLS_DEPFILE_H

#include <string>
#include <vector>

namespace tirx::tool {

/// A rule without a recipe, with each source on a line of its own. The Python
/// package reads it too.
std::string makeRule(const std::string &target,
                     const std::vector<std::string> &sources);

} // namespace tirx::tool

#endif // TIRX_TOOLS_DEPFILE_H
