//===- Embed.cpp - The manifest inside PTX and cubins ---------------------===//

#include "tirx/Manifest/Embed.h"

#include "tirx/Manifest/Cubin.h"
#include "tirx/Manifest/Message.h"

#include <algorithm>
#include <charconv>

namespace tirx::manifest {
namespace {

constexpr std::string_view symbolName = "__tirx_manifest";
constexpr size_t bytesPerLine = 32;

Error noManifest(std::string_view what) {
  return malformed("the ", what, " has no manifest, so tirxc did not make it");
}

Result<std::string> findInPtx(std::string_view ptx) {
  size_t start = ptx.rfind(concat(symbolName, "["));
  if (start == std::string_view::npos)
    return noManifest("PTX");
  Error damaged = malformed("the manifest in the PTX is damaged");
  size_t end = ptx.find('}', start);
  size_t at = ptx.find('{', start);
  if (end == std::string_view::npos || at > end)
    return damaged;
  std::string json;
  while ((at = ptx.find_first_not_of("{, \t\r\n", at)) < end) {
    uint8_t byte = 0;
    auto [next, fault] = std::from_chars(&ptx[at], &ptx[end], byte);
    if (fault != std::errc())
      return damaged;
    json.push_back(static_cast<char>(byte));
    at = next - ptx.data();
  }
  return json;
}

Result<std::string> findInCubin(std::string_view cubin) {
  Result<std::string_view> bytes = findCubinVariable(cubin, symbolName);
  if (!bytes)
    return bytes.error();
  if (bytes->empty())
    return noManifest("cubin");
  return std::string(*bytes);
}

} // namespace

std::string embeddingFor(const Manifest &manifest) {
  std::string json = toJson(manifest, JsonStyle::Compact);
  std::string text = concat("\n// How to launch this module, as JSON.\n"
                            ".visible .global .align 8 .b8 ",
                            symbolName, "[", json.size(), "] = {");
  for (size_t i = 0; i < json.size(); ++i)
    text += concat(i ? "," : "", i % bytesPerLine ? "" : "\n", int{json[i]});
  return text + "};\n";
}

bool isCubin(std::string_view image) { return image.starts_with("\177ELF"); }

Result<Manifest> extract(std::string_view image) {
  if (!isCubin(image) && image.find(".version") == std::string_view::npos)
    return malformed("this is neither a cubin nor PTX");
  Result<std::string> json =
      isCubin(image) ? findInCubin(image) : findInPtx(image);
  if (!json)
    return json.error();
  return fromJson(*json);
}

} // namespace tirx::manifest
