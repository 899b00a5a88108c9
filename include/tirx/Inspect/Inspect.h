//===- Inspect.h - What the compiler made of a kernel -----------*- C++ -*-===//
//
// These compile as driver::compile does, and put a report in the output.
//
//===----------------------------------------------------------------------===//

#ifndef TIRX_INSPECT_INSPECT_H
#define TIRX_INSPECT_INSPECT_H

#include "tirx/Driver/Compile.h"

namespace tirx::inspect {

/// The decisions, warps, memory maps and registers of each variant.
driver::CompileResult explain(driver::CompileOptions options);

/// As in Python. The picture chooses what is absent.
struct Slice {
  int64_t start = 0;
  std::optional<int64_t> stop;
  std::optional<int64_t> step;
};

struct PictureOptions {
  /// The rows run through all dimensions but the last.
  Slice rows;
  Slice columns;
  /// Otherwise it is a table for a terminal.
  bool isSvg = false;
};

/// Shows where the elements of a kernel's buffer live, given its name or its
/// number in the list. Without either, the output is that list.
driver::CompileResult drawBuffer(driver::CompileOptions options,
                                 const std::optional<std::string> &buffer,
                                 const PictureOptions &picture);

/// The same for a layout in source code. A layout of one or two terms needs no
/// `shape`.
driver::CompileResult drawLayout(const std::string &expression,
                                 const std::vector<int64_t> &shape,
                                 const std::string &dtype,
                                 const std::string &arch,
                                 const PictureOptions &picture);

} // namespace tirx::inspect

#endif // TIRX_INSPECT_INSPECT_H
