//===- Failure.h - How the runtime's C++ side fails -------------*- C++ -*-===//

#ifndef TIRX_RUNTIME_FAILURE_H
#define TIRX_RUNTIME_FAILURE_H

#include "tirx/Manifest/Message.h"
#include "tirx/tirxrt.h"

#include <string>

namespace tirx::runtime {

/// Thrown within the runtime. The C API turns it into a status and a message.
struct Failure {
  tirx_status status;
  std::string message;
};

template <typename... Pieces>
[[noreturn]] void fail(tirx_status status, const Pieces &...pieces) {
  throw Failure{status, manifest::concat(pieces...)};
}

template <typename T> T valueOrFail(manifest::Result<T> result) {
  if (result)
    return std::move(*result);
  const manifest::Error &error = result.error();
  if (error.kind == manifest::ErrorKind::Argument)
    fail(TIRX_ERROR_ARGUMENT, error.message);
  fail(error.kind == manifest::ErrorKind::TooNew ? TIRX_ERROR_VERSION
                                                 : TIRX_ERROR_IMAGE,
       error.message);
}

} // namespace tirx::runtime

#endif // TIRX_RUNTIME_FAILURE_H
