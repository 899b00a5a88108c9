//===- EntryResources.h - Registers and spills ------------------*- C++ -*-===//

#ifndef TIRX_TARGET_ENTRYRESOURCES_H
#define TIRX_TARGET_ENTRYRESOURCES_H

#include <string>

namespace tirx {

/// What ptxas says that an entry needs, for each thread.
struct EntryResources {
  std::string entry;
  int registers = 0;
  int stackBytes = 0;
  int spillStoreBytes = 0;
  int spillLoadBytes = 0;

  bool spills() const { return spillStoreBytes != 0 || spillLoadBytes != 0; }
};

} // namespace tirx

#endif // TIRX_TARGET_ENTRYRESOURCES_H
