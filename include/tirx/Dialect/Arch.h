//===- Arch.h - What differs between GPU architectures ----------*- C++ -*-===//

#ifndef TIRX_DIALECT_ARCH_H
#define TIRX_DIALECT_ARCH_H

#include "llvm/ADT/ArrayRef.h"
#include "llvm/ADT/StringRef.h"

#include <cstdint>

namespace tirx {

inline constexpr int64_t warpSize = 32;
inline constexpr int64_t warpgroupSize = 128;

struct Arch {
  llvm::StringLiteral name;
  llvm::StringLiteral family;
  /// Instruction families beyond those that every supported target has.
  llvm::ArrayRef<llvm::StringLiteral> features;
  /// Zero without tensor memory.
  int64_t tmemColumns;
  int64_t sharedBytesPerCta = 232448;
  int64_t registersPerCta = 65536;
  int64_t maxThreadsPerCta = 1024;
  int64_t maxClusterSize = 16;

  /// docs/targets.md lists the features.
  bool has(llvm::StringRef feature) const;

  static llvm::ArrayRef<Arch> all();
  /// Null for an unknown name.
  static const Arch *lookup(llvm::StringRef name);
};

} // namespace tirx

#endif // TIRX_DIALECT_ARCH_H
