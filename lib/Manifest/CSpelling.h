//===- CSpelling.h - The pieces of a manifest, spelt in C -------*- C++ -*-===//

#ifndef TIRX_LIB_MANIFEST_CSPELLING_H
#define TIRX_LIB_MANIFEST_CSPELLING_H

#include "tirx/Manifest/Manifest.h"

#include <string>
#include <string_view>
#include <vector>

namespace tirx::manifest {

// Throughout, `@` stands for the header's prefix.

bool isCIdentifier(std::string_view name);
std::string cString(std::string_view text);
std::string cInteger(int64_t value);

/// The initializers of a uint64_t array that holds `bytes` and then a zero.
std::string cWords(std::string_view bytes);

/// Defines the functions that expressions call. Each sets `*bad` on a fault.
std::string_view cArithmetic();

class CSpeller {
public:
  explicit CSpeller(const Manifest &manifest);

  /// The C name of a parameter or a symbol. It ends in an underscore, so that
  /// it is no keyword, macro or local.
  std::string variable(std::string_view name) const;
  std::vector<std::string> variables() const;

  /// An int64_t. It may name `kernel` and the int `bad`.
  std::string expression(const Expr &expr) const;
  std::string forComment(const Expr &expr) const;

  /// Those of the launch function.
  std::string signature() const;
  std::string arguments() const;

private:
  const Manifest &manifest;
  /// The parameters, then the symbols.
  std::vector<std::string> names;
};

} // namespace tirx::manifest

#endif // TIRX_LIB_MANIFEST_CSPELLING_H
