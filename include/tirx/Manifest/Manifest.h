//===- Manifest.h - How a compiled kernel is launched -----------*- C++ -*-===//

#ifndef TIRX_MANIFEST_MANIFEST_H
#define TIRX_MANIFEST_MANIFEST_H

#include "tirx/Manifest/DType.h"
#include "tirx/Manifest/Expr.h"
#include "tirx/Manifest/Result.h"
#include "tirx/Manifest/TensorMap.h"

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tirx::manifest {

/// The newest version that is read.
constexpr int formatVersion = 2;

/// What the caller passes. An integer scalar may be named in expressions.
struct Parameter {
  enum class Kind : uint8_t { Buffer, Scalar };

  std::string name;
  Kind kind = Kind::Buffer;
  DType dtype = DType::Float32;

  // The rest describes a buffer.
  /// Outermost first.
  std::vector<Expr> shape;
  /// In elements; empty for a dense row-major buffer.
  std::vector<Expr> strides;
  /// Of the address, in bytes; the element's own alignment always applies.
  int64_t alignment = 1;
  bool written = false;
  /// The kernel never touches it, so it may be a null pointer.
  bool unused = false;

  bool isBuffer() const { return kind == Kind::Buffer; }
};

/// A dynamic extent or stride. It takes its value from the first extent or
/// stride of a buffer that is exactly this symbol, unless the caller gives it.
struct Symbol {
  std::string name;
  int64_t multipleOf = 1;
};

/// A name for an expression, which guards and constraints may use. Each launch
/// computes it once.
struct Definition {
  std::string name;
  Expr value;
};

struct Constraint {
  Expr condition;
  /// Shown, with the values of the symbols, if the condition is false.
  std::string message;
};

/// Memory that the launcher provides for one launch, aligned to 256 bytes.
struct Scratch {
  std::string name;
  Expr bytes;
  bool zeroed = false;
};

/// A tiled tensor map. Dimension 0 is the innermost.
struct TensorMap {
  /// The name of a buffer parameter or of a scratch buffer.
  std::string base;
  Expr byteOffset = 0;
  TensorMapFormat format;
  std::vector<Expr> dims;
  /// In bytes, for dimensions 1 and up.
  std::vector<Expr> strides;
  std::vector<Expr> box;
  /// Empty for all ones.
  std::vector<Expr> elementStrides;
};

/// The value of one `.param` of the PTX entry.
struct KernelArgument {
  enum class Kind : uint8_t {
    /// The address of the buffer or scratch `name`, plus `value` bytes.
    Pointer,
    /// The scalar parameter `name`, in its dtype.
    Scalar,
    /// `value` as the integer type `dtype`, which must hold it.
    Integer,
    /// The variant's tensor map number `index`, by value.
    TensorMap,
    /// `size` bytes, zero but for the `fields`, each at its `offset`.
    Struct,
  };

  static KernelArgument pointer(std::string name, Expr byteOffset = 0);
  static KernelArgument scalar(std::string name);
  static KernelArgument integer(DType dtype, Expr value);
  static KernelArgument tensorMap(size_t index);

  Kind kind = Kind::Integer;
  std::string name;
  Expr value;
  DType dtype = DType::Int32;
  size_t index = 0;
  size_t size = 0;
  std::vector<KernelArgument> fields;
  size_t offset = 0;
};

struct LaunchAttributes {
  /// The grid may start before the previous one in its stream has ended.
  bool programmaticDependentLaunch = false;
  bool cooperative = false;
};

/// A named range of dynamic shared memory.
struct SharedRange {
  std::string name;
  /// In bytes, from the start of dynamic shared memory.
  int64_t offset = 0;
  int64_t size = 0;
  int64_t elementBytes = 1;
  std::vector<int64_t> shape;
  bool isBarrier = false;
};

/// Named columns of tensor memory, counted from the start of the allocation.
struct TmemRange {
  std::string name;
  int64_t firstColumn = 0;
  int64_t columns = 0;
};

struct SourceLocation {
  std::string file;
  int64_t line = 0;
  int64_t column = 0;
};

struct InlinedCall {
  std::string callee;
  SourceLocation callSite;
};

/// How the code with one `.loc` came to be in the kernel.
struct InlineChain {
  SourceLocation location;
  /// Innermost first.
  std::vector<InlinedCall> calls;
};

/// Names for messages; it never changes a launch.
struct DebugTable {
  std::vector<SharedRange> shared;
  std::vector<TmemRange> tmem;
  std::vector<InlineChain> inlineChains;
};

struct Variant {
  /// The name of the PTX entry.
  std::string entry;
  Expr guard = 1;
  size_t phase = 0;
  /// In CTAs, not clusters.
  std::array<Expr, 3> grid{1, 1, 1};
  std::array<Expr, 3> block{1, 1, 1};
  std::array<Expr, 3> cluster{1, 1, 1};
  Expr sharedBytes = 0;
  LaunchAttributes attributes;
  std::vector<TensorMap> tensorMaps;
  std::vector<KernelArgument> arguments;
  /// Pairs of buffers that may be the very same tensor, though one is written.
  std::vector<std::array<std::string, 2>> inPlace;
  DebugTable debug;
};

/// Parameters, symbols, definitions and scratch buffers share one space of
/// names.
struct Manifest {
  /// The kernel's name in the source.
  std::string name;
  std::string arch;
  std::vector<Parameter> parameters;
  std::vector<Symbol> symbols;
  std::vector<Definition> definitions;
  std::vector<Constraint> constraints;
  std::vector<Scratch> scratch;
  /// For each phase in turn, the first of its variants whose guard holds is
  /// launched.
  std::vector<Variant> variants;

  size_t countPhases() const;
  std::optional<size_t> findParameter(std::string_view name) const;
  std::optional<size_t> findScratch(std::string_view name) const;
  /// For a name that is known to be that of a parameter.
  size_t indexOfParameter(std::string_view name) const;
};

/// The oldest version of the format that can hold `manifest`, which is the one
/// that is written.
int versionOf(const Manifest &manifest);

/// In bytes.
size_t sizeOf(const KernelArgument &argument, const Manifest &manifest);

/// Finds unknown or repeated names, wrong ranks, overlapping fields and the
/// like. Every other function takes a manifest that passes.
std::optional<Error> verify(const Manifest &manifest);

enum class JsonStyle : uint8_t { Compact, Indented };
std::string toJson(const Manifest &manifest,
                   JsonStyle style = JsonStyle::Indented);

/// Parses and verifies.
Result<Manifest> fromJson(std::string_view text);

} // namespace tirx::manifest

#endif // TIRX_MANIFEST_MANIFEST_H
