//===- GlobalMemory.h - The generic address space ---------------*- C++ -*-===//
//
// The high bits of a generic address number a region: a window onto another
// state space, or one buffer. Regions lie far apart, so that an access which
// misses its buffer cannot hit another.
//
//===----------------------------------------------------------------------===//

#ifndef TIRX_LIB_SIM_MACHINE_GLOBALMEMORY_H
#define TIRX_LIB_SIM_MACHINE_GLOBALMEMORY_H

#include "Decode/Program.h"
#include "tirx/Sim/Simulator.h"

#include <cstring>

namespace tirx::sim {

/// The regions that come before the first buffer.
enum class Window : uint8_t { Null, Shared, Local, Param, Const, End };

constexpr unsigned regionShift = 40;

constexpr uint64_t regionOf(uint64_t address) { return address >> regionShift; }

/// Leaves room below, so that a negative offset stays in its region.
constexpr uint64_t baseOf(uint64_t region) {
  return region << regionShift | uint64_t(1) << (regionShift - 2);
}

constexpr uint64_t baseOf(Window window) { return baseOf(uint64_t(window)); }

constexpr bool isIn(Window window, uint64_t address) {
  return regionOf(address) == uint64_t(window);
}

constexpr uint64_t offsetOf(uint64_t address) {
  return address - baseOf(regionOf(address));
}

constexpr uint64_t toGeneric(Space space, uint64_t address) {
  switch (space) {
  case Space::Generic:
  case Space::Global:
    break;
  case Space::Shared:
  case Space::SharedCluster:
    return baseOf(Window::Shared) + uint32_t(address);
  case Space::Local:
    return baseOf(Window::Local) + uint32_t(address);
  case Space::Param:
    return baseOf(Window::Param) + uint32_t(address);
  case Space::Const:
    return baseOf(Window::Const) + uint32_t(address);
  }
  return address;
}

/// Bytes at a generic address.
struct Extent {
  uint64_t address;
  uint32_t bytes;
};

template <typename T> T loadAs(const uint8_t *bytes) {
  T value;
  std::memcpy(&value, bytes, sizeof(T));
  return value;
}

/// Reads a little-endian number of up to 8 bytes.
inline uint64_t loadBytes(const uint8_t *bytes, unsigned count) {
  uint64_t value = 0;
  std::memcpy(&value, bytes, count);
  return value;
}

/// What all clusters share: buffers, module variables and parameters.
class GlobalMemory {
public:
  explicit GlobalMemory(const Memory &memory);

  /// Adds a zeroed buffer and returns its address.
  uint64_t allocate(std::string_view name, uint64_t bytes);
  void resize(Window window, uint64_t bytes);
  uint64_t sizeOf(Window window) const {
    return regions[size_t(window)].bytes.size();
  }
  const std::vector<Memory::Buffer> &getRegions() const { return regions; }

  /// Throws a Fault unless the bytes lie in one region.
  uint8_t *find(uint64_t address, uint64_t bytes, bool writing) const {
    uint64_t region = regionOf(address), offset = offsetOf(address);
    if (region >= regions.size() || offset > regions[region].bytes.size() ||
        bytes > regions[region].bytes.size() - offset ||
        (writing && region < uint64_t(Window::End)))
      failAccess(address, bytes, writing);
    return regions[region].bytes.data() + offset;
  }

  /// Gives, for example, "`A` at byte 64".
  std::string describe(uint64_t address) const;

private:
  [[noreturn]] void failAccess(uint64_t address, uint64_t bytes,
                               bool writing) const;

  std::vector<Memory::Buffer> regions;
  /// The bytes of the regions that are not borrowed.
  std::vector<std::vector<uint8_t>> storage;
};

} // namespace tirx::sim

#endif // TIRX_LIB_SIM_MACHINE_GLOBALMEMORY_H
