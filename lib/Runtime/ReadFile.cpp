//===- ReadFile.cpp - Reading a whole file --------------------------------===//

#include "tirx/Runtime/ReadFile.h"

#include "tirx/Runtime/Failure.h"

#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <system_error>

namespace tirx::runtime {

std::string readFile(const std::string &path) {
  constexpr size_t chunk = 1 << 16;
  // One such as /dev/zero never ends.
  if (std::error_code ignored;
      std::filesystem::is_character_file(path, ignored))
    fail(TIRX_ERROR_FILE, "cannot read `", path, "`: it is a device");
  std::unique_ptr<FILE, int (*)(FILE *)> file(std::fopen(path.c_str(), "rbe"),
                                              std::fclose);
  std::string bytes;
  while (file && !std::feof(file.get()) && !std::ferror(file.get())) {
    size_t size = bytes.size();
    bytes.resize(size + chunk);
    bytes.resize(size + std::fread(&bytes[size], 1, chunk, file.get()));
  }
  if (!file || std::ferror(file.get()))
    fail(TIRX_ERROR_FILE, "cannot read `", path,
         "`: ", std::generic_category().message(errno));
  return bytes;
}

} // namespace tirx::runtime
