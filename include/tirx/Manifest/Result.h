//===- Result.h - A value or the reason for its absence ---------*- C++ -*-===//

#ifndef TIRX_MANIFEST_RESULT_H
#define TIRX_MANIFEST_RESULT_H

#include <cstdint>
#include <string>
#include <utility>
#include <variant>

namespace tirx::manifest {

enum class ErrorKind : uint8_t {
  /// A manifest or an image is damaged, missing or inconsistent.
  Malformed,
  /// The manifest's format is newer than this library.
  TooNew,
  /// The kernel cannot be launched on these arguments.
  Argument,
};

struct Error {
  ErrorKind kind;
  std::string message;
};

template <typename T> class [[nodiscard]] Result {
public:
  Result(T value) : state(std::move(value)) {}
  Result(Error error) : state(std::move(error)) {}

  explicit operator bool() const { return state.index() == 0; }
  T &operator*() { return std::get<T>(state); }
  const T &operator*() const { return std::get<T>(state); }
  T *operator->() { return &**this; }
  const T *operator->() const { return &**this; }
  const Error &error() const { return std::get<Error>(state); }

private:
  std::variant<T, Error> state;
};

} // namespace tirx::manifest

#endif // TIRX_MANIFEST_RESULT_H
