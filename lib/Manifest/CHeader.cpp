//===- CHeader.cpp - A kernel as a self-contained C header ----------------===//

#include "tirx/Manifest/CHeader.h"
#include "tirx/Manifest/Embed.h"

#include "CSpelling.h"
#include "Overlap.h"
#include "tirx/Manifest/Arguments.h"
#include "tirx/Manifest/DriverVersion.h"
#include "tirx/Manifest/Message.h"

#include <algorithm>

namespace tirx::manifest {
namespace {

using Kind = KernelArgument::Kind;

// In the text that is built here, `@` stands for the prefix.

constexpr std::string_view prologue = R"(
#ifndef @_TIRX_H
#define @_TIRX_H

#include <cuda.h>
#include <stdint.h>
#include <string.h>

/* On success, `code` is CUDA_SUCCESS and `message` is null. */
typedef struct @_result {
  CUresult code;
  const char *message;
} @_result;

static inline @_result @_make_result(CUresult code, const char *message) {
  @_result result;
  result.code = code;
  result.message = message;
  return result;
}
)";

constexpr std::string_view macros = R"(
#define @_REQUIRE(condition, message) \
  do { \
    const int holds = !!(condition); \
    if (bad || !holds) \
      return @_make_result(CUDA_ERROR_INVALID_VALUE, bad ? \
          "the sizes overflow, or are beyond what a launch allows" : message); \
  } while (0)

#define @_TRY(call, message) \
  do { \
    const CUresult code = (call); \
    if (code != CUDA_SUCCESS) \
      return @_make_result(code, message); \
  } while (0)
)";

constexpr std::string_view views =
#include "ViewsText.inc"
    ;

constexpr std::string_view loader = R"(
static inline void @_unload(@_kernel *kernel) {
  if (kernel->module)
    cuModuleUnload(kernel->module);
  memset(kernel, 0, sizeof *kernel);
}

static inline @_result @_load(@_kernel *kernel) {
  @_result result;
  memset(kernel, 0, sizeof *kernel);
  result = @_load_module(kernel);
  if (result.code != CUDA_SUCCESS)
    @_unload(kernel);
  return result;
}
)";

constexpr std::string_view findCapability = R"(
static inline @_result @_load(@_kernel *kernel) {
  CUdevice device;
  int capability, minor;
  memset(kernel, 0, sizeof *kernel);
  if (cuCtxGetDevice(&device) ||
      cuDeviceGetAttribute(&capability, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device) ||
      cuDeviceGetAttribute(&minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, device))
    return @_make_result(CUDA_ERROR_INVALID_CONTEXT, "no CUDA context is current in this thread");
  capability = capability * 10 + minor;
)";

std::string withPrefix(std::string_view text, std::string_view prefix) {
  std::string result;
  for (char character : text)
    result += character == '@' ? prefix : std::string_view(&character, 1);
  return result;
}

class HeaderWriter {
public:
  explicit HeaderWriter(const Manifest &manifest)
      : manifest(manifest), speller(manifest) {}

  std::string write(std::string_view image);
  /// A header for each image, and functions that pick one.
  std::string write(const std::vector<Image> &images);

private:
  template <typename... Pieces> void line(const Pieces &...pieces) {
    text += concat(pieces..., "\n");
  }
  void require(const std::string &condition, const std::string &message) {
    line("  @_REQUIRE(", condition, ", ", cString(message), ");");
  }
  void requireGoodSizes() { line("  @_REQUIRE(1, NULL);"); }
  void attempt(const std::string &call, const std::string &message) {
    line("  @_TRY(", call, ",\n      ", cString(message), ");");
  }
  std::string within(const Expr &expr, int64_t least, int64_t most) const {
    return concat("@_within(&bad, ", speller.expression(expr), ", ",
                  cInteger(least), ", ", cInteger(most), ")");
  }

  void writeSummary();
  void writeLoader(std::string_view image);
  void writeChecks();
  void writeLauncher();
  void writeVariant(size_t index);
  void writeViews(const std::vector<const Parameter *> &buffers);
  void writeOverlapChecks(const Variant &variant);
  void writeConfig(const Variant &variant);
  std::string addressOf(const std::string &name, const Expr &byteOffset);
  void writeStandIn(const TensorMap &map);
  void writeTensorMap(const TensorMap &map);
  void writeValue(const KernelArgument &argument, const Variant &variant,
                  const std::string &destination);

  const Manifest &manifest;
  CSpeller speller;
  std::string text;
  /// Those of the manifest come first, then a stand-in for each mapped buffer.
  std::vector<std::string> scratchSlots;
};

std::string HeaderWriter::write(std::string_view image) {
  writeSummary();
  text += prologue;
  text += macros;
  text += cArithmetic();
  text += views;
  line("\nstatic const uint64_t @_image[] = {", cWords(image), "};");
  writeLoader(image);
  for (const Scratch &scratch : manifest.scratch)
    scratchSlots.push_back(scratch.name);
  for (size_t i = 0; i < manifest.variants.size(); ++i)
    writeVariant(i);
  writeLauncher();
  line("\n#undef @_REQUIRE\n#undef @_TRY\n#endif");
  return text;
}

std::string HeaderWriter::write(const std::vector<Image> &images) {
  writeSummary();
  text += prologue;
  std::string members, loads, unloads, launches;
  for (int number = 1; const auto &[bytes, described] : images) {
    std::string member = concat("image", number);
    std::string prefix = "@_" + member;
    text += withPrefix(HeaderWriter(described).write(bytes), prefix);
    Capabilities capabilities(described.arch, isCubin(bytes));
    std::string own = "&kernel->" + member;
    auto forward = [&](std::string_view function, std::string_view rest) {
      return concat("    const ", prefix, "_result result = ", prefix, function,
                    "(", own, rest, ");\n");
    };
    std::string_view finish =
        "    return @_make_result(result.code, result.message);\n  }\n";
    members += concat("  ", prefix, "_kernel ", member, ";\n");
    loads += concat("  if (capability >= ", capabilities.least,
                    " && capability <= ", capabilities.most, ") {\n",
                    forward("_load", ""), finish);
    unloads += concat("  ", prefix, "_unload(", own, ");\n");
    launches += concat(
        "  if (kernel && kernel->", member, ".module) {\n",
        forward("_launch", speller.arguments().substr(sizeof "kernel" - 1)),
        finish);
    ++number;
  }
  line("\ntypedef struct @_kernel {\n", members, "} @_kernel;\n");
  line("static inline void @_unload(@_kernel *kernel) {\n", unloads, "}");
  line(findCapability, loads,
       "  return @_make_result(CUDA_ERROR_NO_BINARY_FOR_GPU, ",
       cString("this GPU runs none of " + listArchs(images)), ");\n}\n");
  line("static inline @_result @_launch(", speller.signature(), ") {\n",
       launches,
       "  return @_make_result(CUDA_ERROR_INVALID_VALUE, \"the kernel is not "
       "loaded\");\n}\n#endif");
  return text;
}

void HeaderWriter::writeSummary() {
  line("/* Written by tirxc, from a manifest of format version ",
       versionOf(manifest),
       ". Link with -lcuda.\n\n"
       "   @_load(&kernel) loads the kernel into the current context.\n"
       "   @_unload(&kernel) undoes that.\n"
       "   @_launch(&kernel, ...) checks its arguments and queues it, from any "
       "thread:\n");
  for (const Parameter &parameter : manifest.parameters) {
    auto spell = [&](const Expr &expr) { return speller.forComment(expr); };
    std::string type(nameOf(parameter.dtype));
    if (parameter.isBuffer())
      type += concat("[", commaSeparated(parameter.shape, spell), "]");
    if (!parameter.strides.empty())
      type += concat(" with strides [",
                     commaSeparated(parameter.strides, spell), "]");
    line("     ", speller.variable(parameter.name), ": ", type);
  }
  for (const Symbol &symbol : manifest.symbols)
    line("     ", speller.variable(symbol.name), ": an extent",
         symbol.multipleOf > 1 ? concat(", a multiple of ", symbol.multipleOf)
                               : "");
  line("*/");
}

void HeaderWriter::writeLoader(std::string_view image) {
  line("\ntypedef struct @_kernel {\n  CUmodule module;\n  CUfunction "
       "functions[",
       manifest.variants.size(), "];\n  int sm_count;\n} @_kernel;\n");
  line("static inline @_result @_load_module(@_kernel *kernel) {\n"
       "  CUdevice device;\n  int most_bytes, static_bytes, version;");
  attempt("cuDriverGetVersion(&version)", "cannot ask the driver's version");
  attempt(concat("version < ", neededDriverVersion(image),
                 " ? CUDA_ERROR_CALL_REQUIRES_NEWER_DRIVER : CUDA_SUCCESS"),
          describeOldDriver(image));
  attempt("cuCtxGetDevice(&device)",
          "no CUDA context is current in this thread");
  attempt("cuDeviceGetAttribute(&kernel->sm_count, "
          "CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, device)",
          "cannot count the SMs");
  attempt("cuDeviceGetAttribute(&most_bytes, "
          "CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, device)",
          "cannot ask the size of shared memory");
  attempt("cuModuleLoadData(&kernel->module, @_image)",
          "cannot load the kernel, which was compiled for " + manifest.arch);
  for (size_t i = 0; i < manifest.variants.size(); ++i) {
    const Variant &variant = manifest.variants[i];
    std::string function = concat("kernel->functions[", i, "]");
    std::string message = "cannot prepare the entry " + variant.entry;
    auto set = [&](std::string_view attribute, const std::string &value) {
      attempt(concat("cuFuncSetAttribute(", function, ", CU_FUNC_ATTRIBUTE_",
                     attribute, ", ", value, ")"),
              message);
    };
    attempt(concat("cuModuleGetFunction(&", function, ", kernel->module, ",
                   cString(variant.entry), ")"),
            message);
    attempt(concat("cuFuncGetAttribute(&static_bytes, "
                   "CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, ",
                   function, ")"),
            message);
    set("MAX_DYNAMIC_SHARED_SIZE_BYTES", variant.sharedBytes.isConstant()
                                             ? concat(variant.sharedBytes.value)
                                             : "most_bytes - static_bytes");
    if (variant.cluster != Variant().cluster)
      set("NON_PORTABLE_CLUSTER_SIZE_ALLOWED", "1");
  }
  line("  return @_make_result(CUDA_SUCCESS, NULL);\n}");
  text += loader;
}

void HeaderWriter::writeChecks() {
  require("kernel && kernel->module", "the kernel is not loaded");
  for (const Symbol &symbol : manifest.symbols) {
    std::string name = speller.variable(symbol.name);
    require(name + " >= 0", concat("`", symbol.name, "` cannot be negative"));
    if (symbol.multipleOf > 1)
      require(concat(name, " % ", symbol.multipleOf, " == 0"),
              concat("`", symbol.name, "` must be a multiple of ",
                     symbol.multipleOf));
  }
  for (const Parameter &parameter : manifest.parameters) {
    if (!parameter.isBuffer())
      continue;
    std::string name = speller.variable(parameter.name);
    std::string elements = "1";
    for (const Expr &extent : parameter.shape)
      elements = concat("@_mul(&bad, ", elements, ", ",
                        within(extent, 0, INT64_MAX), ")");
    if (!parameter.unused)
      require(concat(elements, " == 0 || ", name),
              concat("`", parameter.name, "` is a null pointer"));
    int64_t alignment = requiredAlignment(parameter);
    require(concat("(uintptr_t)", name, " % ", alignment, " == 0 || ", elements,
                   " == 0"),
            concat("`", parameter.name, "` is not aligned to ", alignment,
                   " bytes"));
  }
  for (const Definition &definition : manifest.definitions) {
    std::string name = speller.variable(definition.name);
    line("  const int64_t ", name, " = ", speller.expression(definition.value),
         ";\n  (void)", name, ";");
    requireGoodSizes();
  }
  for (const Constraint &constraint : manifest.constraints)
    require(speller.expression(constraint.condition) + " != 0",
            constraint.message);
}

void HeaderWriter::writeLauncher() {
  line("\nstatic inline @_result @_dispatch(", speller.signature(),
       ", CUdeviceptr *scratch) {");
  line("  int bad = 0;\n  @_result result;");
  writeChecks();
  for (size_t phase = 0; phase < manifest.countPhases(); ++phase) {
    text += "  ";
    for (size_t i = 0; i < manifest.variants.size(); ++i)
      if (manifest.variants[i].phase == phase)
        text += concat("if (", speller.expression(manifest.variants[i].guard),
                       " != 0 && !bad)\n    result = @_variant", i, "(",
                       speller.arguments(), ", scratch);\n  else ");
    line("{");
    require("0", "no variant of the kernel takes these sizes");
    line("  }\n  if (result.code != CUDA_SUCCESS)\n    return result;");
  }
  line("  return result;\n}\n");

  line("static inline @_result @_launch(", speller.signature(), ") {");
  line("  CUdeviceptr scratch[", std::max<size_t>(scratchSlots.size(), 1),
       "] = {0};");
  line("  const @_result result = @_dispatch(", speller.arguments(),
       ", scratch);");
  for (size_t i = 0; i < scratchSlots.size(); ++i)
    line("  if (scratch[", i, "])\n    cuMemFreeAsync(scratch[", i,
         "], stream);");
  line("  return result;\n}");
}

void HeaderWriter::writeVariant(size_t index) {
  const Variant &variant = manifest.variants[index];
  line("\nstatic inline @_result @_variant", index, "(", speller.signature(),
       ", CUdeviceptr *scratch) {\n  int bad = 0;\n  (void)scratch;");
  for (const std::string &name : speller.variables())
    line("  (void)", name, ";");
  writeOverlapChecks(variant);
  writeConfig(variant);
  line("  void *arguments[", variant.arguments.size() + 1, "] = {0};");
  for (size_t i = 0; i < variant.arguments.size(); ++i) {
    std::string bytes = concat("argument", i);
    line("  unsigned char ", bytes, "[", sizeOf(variant.arguments[i], manifest),
         "] = {0};");
    line("  arguments[", i, "] = ", bytes, ";");
    writeValue(variant.arguments[i], variant, bytes);
  }
  requireGoodSizes();
  attempt(concat("cuLaunchKernelEx(&config, kernel->functions[", index,
                 "], arguments, NULL)"),
          "the driver refused the launch");
  line("  return @_make_result(CUDA_SUCCESS, NULL);\n}");
}

/// Defines `views`, with one for each of `buffers`.
void HeaderWriter::writeViews(const std::vector<const Parameter *> &buffers) {
  auto spell = [&](const Expr &expr) { return within(expr, 0, INT64_MAX); };
  std::string initializers;
  for (size_t i = 0; i < buffers.size(); ++i) {
    const Parameter &buffer = *buffers[i];
    size_t rank = buffer.shape.size();
    line("  const int64_t shape", i, "[] = {",
         rank ? commaSeparated(buffer.shape, spell) : "1", "};");
    line("  int64_t strides", i, "[", std::max<size_t>(rank, 1), "] = {",
         buffer.strides.empty() ? "0" : commaSeparated(buffer.strides, spell),
         "};");
    for (size_t dim = buffer.strides.empty() ? rank : 0; dim-- > 0;)
      line("  strides", i, "[", dim, "] = ",
           dim + 1 == rank ? "1"
                           : concat("@_mul(&bad, strides", i, "[", dim + 1,
                                    "], shape", i, "[", dim + 1, "])"),
           ";");
    initializers += concat("\n    {(uintptr_t)", speller.variable(buffer.name),
                           ", ", bitWidth(buffer.dtype), ", ", rank, ", shape",
                           i, ", strides", i, "},");
  }
  line("  const @_view views[] = {", initializers, "};\n  size_t other;");
  line("  for (other = 0; other < ", buffers.size(),
       "; ++other)\n"
       "    bad |= @_span(&views[other]) == UINT64_MAX;");
  requireGoodSizes();
}

void HeaderWriter::writeOverlapChecks(const Variant &variant) {
  std::vector<const Parameter *> buffers;
  for (const Parameter &parameter : manifest.parameters)
    if (parameter.isBuffer())
      buffers.push_back(&parameter);
  if (buffers.empty())
    return;
  writeViews(buffers);
  for (size_t i = 0; i < buffers.size(); ++i) {
    const Parameter &output = *buffers[i];
    if (!output.written)
      continue;
    if (needsDistinctElements(output))
      require(
          concat("!@_overlaps_itself(&views[", i, "])"),
          concat("`", output.name, "` is written, but its elements overlap"));
    std::string pair = concat("(&views[", i, "], &views[other])");
    std::string condition = concat("other == ", i, " || !@_overlap", pair);
    for (size_t j = 0; j < buffers.size(); ++j)
      if (allowsInPlace(variant, output, *buffers[j]))
        condition +=
            concat(" ||\n      (other == ", j, " && @_same_view", pair, ")");
    text +=
        concat("  for (other = 0; other < ", buffers.size(), "; ++other)\n  ");
    require(condition,
            concat("`", output.name,
                   "` and another buffer overlap, but the kernel writes `",
                   output.name, "`"));
  }
}

void HeaderWriter::writeConfig(const Variant &variant) {
  line("  CUlaunchConfig config;\n  CUlaunchAttribute attributes[3];\n"
       "  memset(&config, 0, sizeof config);\n  memset(attributes, 0, sizeof "
       "attributes);\n"
       "  config.hStream = stream;\n  config.attrs = attributes;");
  auto assign = [&](const std::string &field, const Expr &expr, int64_t least,
                    int64_t most) {
    line("  ", field, " = (unsigned)", within(expr, least, most), ";");
  };
  auto addAttribute = [&](std::string_view id) {
    line("  attributes[config.numAttrs++].id = CU_LAUNCH_ATTRIBUTE_", id, ";");
  };
  constexpr std::array upper{"X", "Y", "Z"};
  constexpr std::array lower{"x", "y", "z"};
  constexpr std::string_view value = "attributes[config.numAttrs].value.";
  bool hasCluster = variant.cluster != Variant().cluster;
  for (size_t i = 0; i < 3; ++i) {
    assign(concat("config.gridDim", upper[i]), variant.grid[i], 0, maxGrid[i]);
    assign(concat("config.blockDim", upper[i]), variant.block[i], 1,
           maxBlock[i]);
    if (hasCluster)
      assign(concat(value, "clusterDim.", lower[i]), variant.cluster[i], 1,
             maxClusterSize);
  }
  assign("config.sharedMemBytes", variant.sharedBytes, 0, maxSharedBytes);
  if (hasCluster)
    addAttribute("CLUSTER_DIMENSION");
  if (variant.attributes.programmaticDependentLaunch) {
    line("  ", value, "programmaticStreamSerializationAllowed = 1;");
    addAttribute("PROGRAMMATIC_STREAM_SERIALIZATION");
  }
  if (variant.attributes.cooperative) {
    line("  ", value, "cooperative = 1;");
    addAttribute("COOPERATIVE");
  }
  requireGoodSizes();
  line("  if (!config.gridDimX || !config.gridDimY || !config.gridDimZ)\n"
       "    return @_make_result(CUDA_SUCCESS, NULL);");
}

/// Writes the allocation of a scratch buffer, on its first use.
std::string HeaderWriter::addressOf(const std::string &name,
                                    const Expr &byteOffset) {
  std::string offset = " + (uint64_t)" + speller.expression(byteOffset);
  std::optional<size_t> index = manifest.findScratch(name);
  if (!index)
    return concat("(uintptr_t)", speller.variable(name), offset);
  std::string slot = concat("scratch[", *index, "]");
  const Scratch &scratch = manifest.scratch[*index];
  line("  if (!", slot, ") {\n  const size_t bytes = (size_t)",
       within(scratch.bytes, 0, INT64_MAX), ";");
  requireGoodSizes();
  attempt(concat("cuMemAllocAsync(&", slot, ", bytes ? bytes : 1, stream)"),
          concat("cannot allocate `", name, "`"));
  if (scratch.zeroed)
    attempt(concat("cuMemsetD8Async(", slot, ", 0, bytes, stream)"),
            concat("cannot clear `", name, "`"));
  line("  }");
  return slot + offset;
}

/// Redirects `base`, `dims` and `strides` if the tensor is empty.
void HeaderWriter::writeStandIn(const TensorMap &map) {
  std::string isEmpty;
  for (size_t i = 0; i < map.dims.size(); ++i)
    if (!map.dims[i].isConstant() || map.dims[i].value == 0)
      isEmpty += concat(isEmpty.empty() ? "" : " || ", "!dims[", i, "]");
  if (isEmpty.empty() || map.format.fill != Fill::Zero)
    return;
  std::string name = "empty " + map.base;
  size_t index = std::ranges::find(scratchSlots, name) - scratchSlots.begin();
  if (index == scratchSlots.size())
    scratchSlots.push_back(name);
  std::string slot = concat("scratch[", index, "]");
  std::string message =
      concat("cannot allocate a stand-in for the empty `", map.base, "`");
  line("  if (", isEmpty, ") {\n  if (!", slot, ") {");
  attempt(concat("cuMemAllocAsync(&", slot, ", ", standInBytes, ", stream)"),
          message);
  attempt(concat("cuMemsetD8Async(", slot, ", 0, ", standInBytes, ", stream)"),
          message);
  line("  }\n  base = (void *)(uintptr_t)", slot, ";");
  line("  dims[0] = ", leastWidth(map.format.type), ";");
  for (size_t i = 1; i < map.dims.size(); ++i)
    line("  dims[", i, "] = 1;\n  strides[", i - 1, "] = ", standInBytes, ";");
  line("  }");
}

/// Leaves the encoded map at `value`.
void HeaderWriter::writeTensorMap(const TensorMap &map) {
  line("  void *base = (void *)(uintptr_t)(",
       addressOf(map.base, map.byteOffset), ");");
  auto array = [&](int bits, std::string_view name,
                   const std::vector<Expr> &exprs) {
    line("  cuuint", bits, "_t ", name, "[5] = {",
         exprs.empty()
             ? "0"
             : commaSeparated(exprs,
                              [&](const Expr &expr) {
                                return concat("(cuuint", bits, "_t)",
                                              within(expr, 0,
                                                     bits == 32 ? UINT32_MAX
                                                                : INT64_MAX));
                              }),
         "};");
  };
  array(64, "dims", map.dims);
  array(64, "strides", map.strides);
  array(32, "box", map.box);
  array(32, "steps",
        map.elementStrides.empty() ? std::vector<Expr>(map.dims.size(), 1)
                                   : map.elementStrides);
  // C99 cannot align a variable.
  line("  unsigned char room[256];\n"
       "  void *const value = room + (128 - (uintptr_t)room % 128);");
  requireGoodSizes();
  writeStandIn(map);
  const TensorMapFormat &format = map.format;
  attempt(
      concat(
          "cuTensorMapEncodeTiled((CUtensorMap *)value, (CUtensorMapDataType)",
          static_cast<int>(format.type), ", ", map.dims.size(),
          ", base, dims, strides, box, steps,\n      (CUtensorMapInterleave)",
          static_cast<int>(format.interleave), ", (CUtensorMapSwizzle)",
          static_cast<int>(format.swizzle), ", (CUtensorMapL2promotion)",
          static_cast<int>(format.l2Promotion), ", (CUtensorMapFloatOOBfill)",
          static_cast<int>(format.fill), ")"),
      concat("cannot make a tensor map of `", map.base, "`"));
  std::string bytes =
      concat("(double)dims[0] * ", bitWidth(format.type), " / 8");
  for (size_t i = 1; i < map.dims.size(); ++i)
    bytes +=
        concat(" + (double)(dims[", i, "] - 1) * (double)strides[", i - 1, "]");
  line("  /* Drivers can set this bit wrongly for a small tensor. */\n  if (",
       bytes, " < ", smallTensorBytes, ")\n    ((unsigned char *)value)[",
       largeTensorBit / 8, "] &= ", 0xff ^ (1 << largeTensorBit % 8), ";");
}

void HeaderWriter::writeValue(const KernelArgument &argument,
                              const Variant &variant,
                              const std::string &destination) {
  if (argument.kind == Kind::Struct) {
    for (const KernelArgument &field : argument.fields)
      writeValue(field, variant, concat(destination, " + ", field.offset));
    return;
  }
  std::string source = "&value";
  line("  {");
  if (argument.kind == Kind::Scalar) {
    source = "&" + speller.variable(argument.name);
  } else if (argument.kind == Kind::Pointer) {
    line("  const uint64_t value = ", addressOf(argument.name, argument.value),
         ";");
  } else if (argument.kind == Kind::Integer) {
    int64_t most = INT64_MAX;
    while (!canHold(argument.dtype, most))
      most /= 2;
    line("  const int64_t value = ",
         within(argument.value, isSignedInteger(argument.dtype) ? -most - 1 : 0,
                most),
         ";");
  } else {
    writeTensorMap(variant.tensorMaps[argument.index]);
    source = "value";
  }
  line("  memcpy(", destination, ", ", source, ", ", sizeOf(argument, manifest),
       ");\n  }");
}

} // namespace

Result<std::string> toCHeader(const std::vector<Image> &images,
                              std::string_view prefix) {
  if (!isCIdentifier(prefix))
    return argumentError("names in C cannot start with `", prefix, "`");
  HeaderWriter writer(images[0].manifest);
  return withPrefix(images.size() == 1 ? writer.write(images[0].bytes)
                                       : writer.write(images),
                    prefix);
}

} // namespace tirx::manifest
