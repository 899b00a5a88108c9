//===- Json.cpp - The manifest as JSON ------------------------------------===//

// Each `describe` lists the keys of one kind of object, and serves both the
// Reader and the Writer.

#include "tirx/Manifest/Manifest.h"
#include "tirx/Manifest/Message.h"

#include <nlohmann/json.hpp>

namespace tirx::manifest {
namespace {

using Json = nlohmann::ordered_json;
using Kind = KernelArgument::Kind;
using Names = std::vector<std::string_view>;

constexpr int maxDepth = 500;

// The spellings of each enumeration, in the order of its values.

Names namesOf(Parameter::Kind) { return {"buffer", "scalar"}; }
Names namesOf(Kind) {
  return {"pointer", "scalar", "integer", "tensor_map", "struct"};
}
Names namesOf(TensorMapType) {
  return {"uint8",        "uint16",       "uint32",        "int32",
          "uint64",       "int64",        "float16",       "float32",
          "float64",      "bfloat16",     "float32_ftz",   "tfloat32",
          "tfloat32_ftz", "16u4_align8b", "16u4_align16b", "16u6_align16b"};
}
Names namesOf(Interleave) { return {"none", "16B", "32B"}; }
Names namesOf(Swizzle) {
  return {"none",         "32B",           "64B",
          "128B",         "128B_atom_32B", "128B_atom_32B_flip_8B",
          "128B_atom_64B"};
}
Names namesOf(L2Promotion) { return {"none", "64B", "128B", "256B"}; }
Names namesOf(Fill) { return {"zero", "nan"}; }
Names namesOf(DType) {
  Names names;
  for (int i = 0; i <= static_cast<int>(DType::Float4E2M1); ++i)
    names.push_back(nameOf(static_cast<DType>(i)));
  return names;
}

void describe(auto &io, Parameter &parameter) {
  io.required("name", parameter.name);
  io.required("kind", parameter.kind);
  io.required("dtype", parameter.dtype);
  if (!parameter.isBuffer())
    return;
  io.required("shape", parameter.shape);
  io.optional("strides", parameter.strides);
  io.optional("alignment", parameter.alignment, int64_t{1});
  io.optional("written", parameter.written);
  io.optional("unused", parameter.unused);
}

void describe(auto &io, Symbol &symbol) {
  io.required("name", symbol.name);
  io.optional("multiple_of", symbol.multipleOf, int64_t{1});
}

void describe(auto &io, Definition &definition) {
  io.required("name", definition.name);
  io.required("value", definition.value);
}

void describe(auto &io, Constraint &constraint) {
  io.required("condition", constraint.condition);
  io.required("message", constraint.message);
}

void describe(auto &io, Scratch &scratch) {
  io.required("name", scratch.name);
  io.required("bytes", scratch.bytes);
  io.optional("zeroed", scratch.zeroed);
}

void describe(auto &io, TensorMap &map) {
  io.required("base", map.base);
  io.optional("byte_offset", map.byteOffset);
  io.required("dtype", map.format.type);
  io.required("dims", map.dims);
  io.optional("strides", map.strides);
  io.required("box", map.box);
  io.optional("element_strides", map.elementStrides);
  io.optional("interleave", map.format.interleave);
  io.optional("swizzle", map.format.swizzle);
  io.optional("l2_promotion", map.format.l2Promotion);
  io.optional("fill", map.format.fill);
}

void describe(auto &io, KernelArgument &argument) {
  io.required("kind", argument.kind);
  io.optional("at", argument.offset);
  switch (argument.kind) {
  case Kind::Pointer:
    io.required("name", argument.name);
    io.optional("byte_offset", argument.value);
    break;
  case Kind::Scalar:
    io.required("name", argument.name);
    break;
  case Kind::Integer:
    io.required("dtype", argument.dtype);
    io.required("value", argument.value);
    break;
  case Kind::TensorMap:
    io.required("index", argument.index);
    break;
  case Kind::Struct:
    io.required("size", argument.size);
    io.required("fields", argument.fields);
    break;
  }
}

void describe(auto &io, LaunchAttributes &attributes) {
  io.optional("programmatic_dependent_launch",
              attributes.programmaticDependentLaunch);
  io.optional("cooperative", attributes.cooperative);
}

void describe(auto &io, SharedRange &range) {
  io.required("name", range.name);
  io.required("offset", range.offset);
  io.required("size", range.size);
  io.optional("element_bytes", range.elementBytes, int64_t{1});
  io.optional("shape", range.shape);
  io.optional("barrier", range.isBarrier);
}

void describe(auto &io, TmemRange &range) {
  io.required("name", range.name);
  io.required("first_column", range.firstColumn);
  io.required("columns", range.columns);
}

void describe(auto &io, SourceLocation &location) {
  io.required("file", location.file);
  io.required("line", location.line);
  io.optional("column", location.column);
}

void describe(auto &io, InlinedCall &call) {
  io.required("callee", call.callee);
  describe(io, call.callSite);
}

void describe(auto &io, InlineChain &chain) {
  describe(io, chain.location);
  io.required("calls", chain.calls);
}

void describe(auto &io, DebugTable &debug) {
  io.optional("shared", debug.shared);
  io.optional("tmem", debug.tmem);
  io.optional("inline_chains", debug.inlineChains);
}

void describe(auto &io, Variant &variant) {
  io.required("entry", variant.entry);
  io.optional("guard", variant.guard, Expr(1));
  io.optional("phase", variant.phase);
  io.required("grid", variant.grid);
  io.required("block", variant.block);
  io.optional("cluster", variant.cluster, Variant().cluster);
  io.optional("shared_bytes", variant.sharedBytes);
  io.optional("attributes", variant.attributes);
  io.optional("tensor_maps", variant.tensorMaps);
  io.required("arguments", variant.arguments);
  io.optional("in_place", variant.inPlace);
  io.optional("debug", variant.debug);
}

void describe(auto &io, Manifest &manifest) {
  int64_t version = versionOf(manifest);
  io.required("version", version);
  io.optional("name", manifest.name);
  io.required("arch", manifest.arch);
  io.required("parameters", manifest.parameters);
  io.optional("symbols", manifest.symbols);
  io.optional("definitions", manifest.definitions);
  io.optional("constraints", manifest.constraints);
  io.optional("scratch", manifest.scratch);
  io.required("variants", manifest.variants);
}

template <typename T>
concept List =
    requires(T list) { list.data(); } && !std::same_as<T, std::string>;

class Writer {
public:
  template <typename T> static Json write(T &value) {
    if constexpr (std::is_enum_v<T>) {
      return namesOf(value)[static_cast<size_t>(value)];
    } else if constexpr (std::integral<T> || std::same_as<T, std::string>) {
      return value;
    } else if constexpr (List<T>) {
      Json list = Json::array();
      for (auto &item : value)
        list.push_back(write(item));
      return list;
    } else {
      Writer writer;
      describe(writer, value);
      return std::move(writer.object);
    }
  }

  static Json write(Expr &expr) {
    if (expr.isConstant())
      return expr.value;
    if (expr.isSymbol())
      return expr.name;
    Json list = write(expr.operands);
    list.insert(list.begin(), nameOf(expr.op));
    return list;
  }

  void required(const char *key, auto &value) { object[key] = write(value); }

  template <typename T>
  void optional(const char *key, T &value, T usual = T()) {
    if (Json json = write(value); json != write(usual))
      object[key] = std::move(json);
  }

private:
  Json object = Json::object();
};

/// A place in the document. Faults are thrown as Error.
class Reader {
public:
  Reader(const Json &json, std::string path)
      : json(json), path(std::move(path)) {}

  void read(bool &value) {
    expect(json.is_boolean(), "true or false");
    value = json.get<bool>();
  }

  void read(int64_t &value) {
    expect(json.is_number_integer() &&
               (!json.is_number_unsigned() || json.get<int64_t>() >= 0),
           "an integer that fits in int64");
    value = json.get<int64_t>();
  }

  void read(size_t &value) {
    expect(json.is_number_unsigned(), "a non-negative integer");
    value = json.get<size_t>();
  }

  void read(std::string &value) {
    expect(json.is_string(), "a string");
    value = json.get<std::string>();
  }

  void read(Expr &expr) {
    if (json.is_number())
      return read(expr.value);
    if (json.is_string()) {
      expr = Expr::symbol(json.get<std::string>());
      return;
    }
    std::optional<Expr::Op> op;
    if (json.is_array() && !json.empty() && json[0].is_string())
      op = parseOp(json[0].get<std::string>());
    if (!op)
      fail("an integer, a name, or a list that starts with an operator");
    std::vector<Expr> operands(operandCount(*op));
    if (json.size() != operands.size() + 1)
      fail(concat("`", nameOf(*op), "` and ", operands.size(), " operands"));
    for (size_t i = 0; i < operands.size(); ++i)
      Reader(json[i + 1], path).read(operands[i]);
    expr = Expr::apply(*op, std::move(operands));
  }

  void read(std::array<Expr, 3> &extents) {
    expect(json.is_array() && !json.empty() && json.size() <= 3,
           "a list of one to three extents");
    for (size_t i = 0; i < json.size(); ++i)
      item(i).read(extents[i]);
  }

  void read(std::array<std::string, 2> &names) {
    expect(json.is_array() && json.size() == 2, "a list of two names");
    item(0).read(names[0]);
    item(1).read(names[1]);
  }

  template <typename T> void read(T &value) {
    if constexpr (std::is_enum_v<T>) {
      value = static_cast<T>(choose(namesOf(value)));
    } else if constexpr (List<T>) {
      expect(json.is_array(), "a list");
      value.resize(json.size());
      for (size_t i = 0; i < value.size(); ++i)
        item(i).read(value[i]);
    } else {
      expect(json.is_object(), "an object");
      describe(*this, value);
      rejectUnknownKeys();
    }
  }

  void required(const char *key, auto &value) {
    if (!has(key))
      throw malformed("invalid manifest: ", path, " lacks `", key, "`");
    member(key).read(value);
  }

  template <typename T>
  void optional(const char *key, T &value, const T & = T()) {
    if (has(key))
      member(key).read(value);
  }

private:
  [[noreturn]] void fail(std::string_view what) const {
    throw malformed("invalid manifest: ", path, " must be ", what);
  }

  void expect(bool condition, std::string_view what) const {
    if (!condition)
      fail(what);
  }

  bool has(const char *key) {
    knownKeys.emplace_back(key);
    return json.contains(key);
  }

  Reader member(const char *key) const {
    return {json[key], concat(path, ".", key)};
  }

  Reader item(size_t index) const {
    return {json[index], concat(path, "[", index, "]")};
  }

  size_t choose(const Names &names) const {
    for (size_t i = 0; i < names.size(); ++i)
      if (json.is_string() && json.get<std::string>() == names[i])
        return i;
    fail("one of " + commaSeparated(names, std::identity()));
  }

  void rejectUnknownKeys() const {
    for (const auto &entry : json.items())
      if (std::ranges::find(knownKeys, entry.key()) == knownKeys.end())
        throw malformed("invalid manifest: ", path, " has the unknown key `",
                        entry.key(), "`; its keys are ",
                        commaSeparated(knownKeys, std::identity()));
  }

  const Json &json;
  std::string path;
  Names knownKeys;
};

Manifest readDocument(std::string_view text) {
  // Copying a JSON value recurses, so the parser itself must bound the depth.
  Json json = Json::parse(text, [](int depth, Json::parse_event_t, Json &) {
    if (depth > maxDepth)
      throw malformed("invalid manifest: it is nested too deeply");
    return true;
  });
  Reader root(json, "$");
  int64_t version = 0;
  root.required("version", version);
  if (version > formatVersion)
    throw Error{ErrorKind::TooNew,
                concat("the manifest has format version ", version,
                       ", but this release of tirx reads only up to version ",
                       formatVersion)};
  if (version < 1)
    throw malformed("invalid manifest: there is no format version ", version);
  Manifest manifest;
  Reader(json, "$").read(manifest);
  if (version < versionOf(manifest))
    throw malformed("invalid manifest: its keys need format version ",
                    versionOf(manifest));
  return manifest;
}

} // namespace

std::string toJson(const Manifest &manifest, JsonStyle style) {
  Manifest copy = manifest;
  return Writer::write(copy).dump(style == JsonStyle::Indented ? 2 : -1, ' ',
                                  /*ensure_ascii=*/true,
                                  Json::error_handler_t::replace);
}

Result<Manifest> fromJson(std::string_view text) {
  try {
    Manifest manifest = readDocument(text);
    if (std::optional<Error> error = verify(manifest))
      return *error;
    return manifest;
  } catch (const Error &error) {
    return error;
  } catch (const Json::exception &exception) {
    std::string_view what = exception.what();
    return malformed("the manifest is not JSON:",
                     what.substr(what.find(']') + 1));
  }
}

} // namespace tirx::manifest
