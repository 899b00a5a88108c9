//===- Fatbin.cpp - One kernel for several targets ------------------------===//

#include "tirx/Manifest/Fatbin.h"
#include "tirx/Manifest/DriverVersion.h"

#include "tirx/Manifest/Cubin.h"
#include "tirx/Manifest/Embed.h"
#include "tirx/Manifest/Message.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <climits>
#include <tuple>

namespace tirx::manifest {
namespace {

struct FileHeader {
  uint32_t magic = 0xba55ed50;
  uint16_t version = 1;
  uint16_t headerBytes = sizeof(FileHeader);
  uint64_t bodyBytes = 0;
};

constexpr uint16_t ptxKind = 1;
constexpr uint16_t cubinKind = 2;
constexpr uint64_t for64BitLinux = 0x11;
constexpr uint64_t forOneArchOnly = 1 << 20;
constexpr size_t entryAlignment = 8;

struct EntryHeader {
  uint16_t kind = 0;
  uint16_t version = 0x101;
  uint32_t headerBytes = sizeof(EntryHeader);
  uint64_t imageBytes = 0;
  uint32_t compressedBytes = 0;
  uint32_t optionsAt = 0;
  /// Of PTX, or of the cubin's format.
  uint16_t minor = 8;
  uint16_t major = 1;
  uint32_t capability = 0;
  uint64_t noName = 0;
  uint64_t flags = for64BitLinux;
  std::array<uint64_t, 2> notCompressed{};
};

/// Follows the header of PTX: the driver's options for it, of which we have
/// none.
struct PtxOptions {
  uint32_t textAt = sizeof(EntryHeader) + sizeof(uint64_t);
  uint32_t textBytes = 0;
  uint64_t text = 0;
};

template <typename T> std::string bytesOf(const T &header) {
  return {reinterpret_cast<const char *>(&header), sizeof header};
}

template <typename T> T readHeader(std::string_view bytes) {
  T header;
  bytes.copy(reinterpret_cast<char *>(&header), sizeof header);
  return header;
}

bool takeSameArguments(const Manifest &first, const Manifest &second) {
  auto isSame = [](const Parameter &a, const Parameter &b) {
    return std::tie(a.name, a.kind, a.dtype, a.shape, a.strides) ==
           std::tie(b.name, b.kind, b.dtype, b.shape, b.strides);
  };
  return std::ranges::equal(first.parameters, second.parameters, isSame) &&
         std::ranges::equal(first.symbols, second.symbols, {}, &Symbol::name,
                            &Symbol::name);
}

Result<std::vector<Image>> describe(const std::vector<std::string> &contents) {
  std::vector<Image> images;
  for (const std::string &bytes : contents) {
    Result<Manifest> manifest = extract(bytes);
    if (!manifest)
      return manifest.error();
    if (!images.empty() && !takeSameArguments(images[0].manifest, *manifest))
      return argumentError("the kernel takes other arguments on ",
                           manifest->arch, " than on ", images[0].manifest.arch,
                           ", so one file cannot serve both");
    images.push_back({bytes, std::move(*manifest)});
  }
  std::ranges::stable_sort(images, std::greater(), [](const Image &image) {
    bool isBinary = isCubin(image.bytes);
    return std::pair(isBinary,
                     Capabilities(image.manifest.arch, isBinary).least);
  });
  return images;
}

std::string makeEntry(Image image) {
  std::string &bytes = image.bytes;
  bool isBinary = isCubin(bytes);
  EntryHeader header{.kind = isBinary ? cubinKind : ptxKind};
  header.capability = Capabilities(image.manifest.arch, isBinary).least;
  if (image.manifest.arch.ends_with('a'))
    header.flags |= forOneArchOnly;
  if (!isBinary) {
    std::tie(header.major, header.minor) = findPtxVersion(bytes);
    header.optionsAt = sizeof header;
    header.headerBytes += sizeof(PtxOptions);
  }
  // PTX needs at least one zero after it.
  bytes.append(entryAlignment - (bytes.size() % entryAlignment), 0);
  if (isBinary)
    bytes = seal(std::move(bytes));
  header.imageBytes = bytes.size();
  return bytesOf(header) + (isBinary ? "" : bytesOf(PtxOptions())) + bytes;
}

} // namespace

Capabilities::Capabilities(std::string_view arch, bool isCubin) {
  arch.remove_prefix(std::min(arch.size(), sizeof "sm_" - 1));
  std::from_chars(arch.begin(), arch.end(), least);
  if (arch.ends_with('a'))
    most = least;
  else
    most = isCubin || arch.ends_with('f') ? (least / 10 * 10) + 9 : INT_MAX;
}

bool isFatbin(std::string_view file) {
  return file.starts_with(bytesOf(FileHeader().magic));
}

Result<std::string> makeFatbin(const std::vector<std::string> &images) {
  Result<std::vector<Image>> described = describe(images);
  if (!described)
    return described.error();
  std::string body;
  for (Image &image : *described)
    body += makeEntry(std::move(image));
  return bytesOf(FileHeader{.bodyBytes = body.size()}) + body;
}

Result<std::vector<Image>> readImages(std::string_view file) {
  if (!isFatbin(file))
    return describe({std::string(file)});
  Error damaged = malformed(
      "the fatbin is damaged: it is cut short, or points outside itself");
  uint64_t bodyBytes = readHeader<FileHeader>(file).bodyBytes;
  file.remove_prefix(std::min(file.size(), sizeof(FileHeader)));
  if (bodyBytes == 0 || bodyBytes > file.size())
    return damaged;
  std::vector<std::string> contents;
  for (file = file.substr(0, bodyBytes); !file.empty();) {
    auto header = readHeader<EntryHeader>(file);
    if (header.headerBytes < sizeof header ||
        header.headerBytes > file.size() ||
        header.imageBytes > file.size() - header.headerBytes)
      return damaged;
    std::string_view bytes = file.substr(header.headerBytes, header.imageBytes);
    contents.emplace_back(
        header.kind == ptxKind ? bytes.substr(0, bytes.find('\0')) : bytes);
    file.remove_prefix(header.headerBytes + header.imageBytes);
  }
  return describe(contents);
}

std::string listArchs(const std::vector<Image> &images) {
  std::vector<std::string> archs;
  for (const Image &image : images)
    if (std::ranges::count(archs, image.manifest.arch) == 0)
      archs.push_back(image.manifest.arch);
  return commaSeparated(archs, std::identity());
}

} // namespace tirx::manifest
