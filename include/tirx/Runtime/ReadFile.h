//===- ReadFile.h - Reading a whole file ------------------------*- C++ -*-===//

#ifndef TIRX_RUNTIME_READFILE_H
#define TIRX_RUNTIME_READFILE_H

#include <string>

namespace tirx::runtime {

/// Throws a Failure that names the file and the system's reason.
std::string readFile(const std::string &path);

} // namespace tirx::runtime

#endif // TIRX_RUNTIME_READFILE_H
