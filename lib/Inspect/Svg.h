//===- Svg.h - Pictures of boxes and text -----------------------*- C++ -*-===//

#ifndef TIRX_LIB_INSPECT_SVG_H
#define TIRX_LIB_INSPECT_SVG_H

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/JSON.h"

#include <string>

namespace tirx::inspect {

inline std::string asUtf8(llvm::StringRef text) {
  return llvm::json::isUTF8(text) ? text.str() : llvm::json::fixUTF8(text);
}

/// A picture in a monospaced font, on white.
class Svg {
public:
  static constexpr double characterWidth = 6.7;

  void box(double x, double y, double width, double height,
           llvm::StringRef colour) {
    body += llvm::formatv(R"(<rect x="{0:f1}" y="{1:f1}" width="{2:f2}" )"
                          R"(height="{3:f1}" fill="{4}"/>{5})",
                          x, y, width, height, colour, "\n");
    extend(x + width, y + height);
  }

  enum class Anchor : uint8_t { Start, Middle, End };

  void text(double x, double y, llvm::StringRef words,
            Anchor anchor = Anchor::Start) {
    constexpr std::array names{"start", "middle", "end"};
    int halvesBefore = static_cast<int>(anchor);
    body += llvm::formatv(
        R"(<text x="{0:f1}" y="{1:f1}" text-anchor="{2}">{3}</text>{4})", x, y,
        names[halvesBefore], escape(words), "\n");
    extend(x + widthOf(words) * (2 - halvesBefore) / 2, y);
  }

  static double widthOf(llvm::StringRef words) {
    return characterWidth * static_cast<double>(words.size());
  }

  /// A pale colour, from which that of the next index stands out.
  static std::string colourOf(int64_t index) {
    std::string colour = "#";
    for (double third : {0, 1, 2}) {
      double angle = 2.39996 * static_cast<double>(index) + 2.0944 * third;
      colour += llvm::utohexstr(std::lround(208 + 44 * std::cos(angle)));
    }
    return colour;
  }

  std::string str() const {
    constexpr double margin = 10;
    return llvm::formatv(
        R"(<svg xmlns="http://www.w3.org/2000/svg" width="{0:f0}" )"
        R"(height="{1:f0}" font-family="monospace" font-size="11">)"
        R"(<rect width="100%" height="100%" fill="white"/>{2}{3}</svg>{2})",
        right + margin, bottom + margin, "\n", body);
  }

private:
  static std::string escape(llvm::StringRef words) {
    std::string plain = asUtf8(words);
    llvm::erase_if(plain, [](unsigned char byte) { return byte < ' '; });
    std::string escaped;
    llvm::raw_string_ostream stream(escaped);
    llvm::printHTMLEscaped(plain, stream);
    return escaped;
  }

  void extend(double x, double y) {
    right = std::max(right, x);
    bottom = std::max(bottom, y);
  }

  std::string body;
  double right = 0;
  double bottom = 0;
};

} // namespace tirx::inspect

#endif // TIRX_LIB_INSPECT_SVG_H
