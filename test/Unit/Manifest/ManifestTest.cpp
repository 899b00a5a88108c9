//===- ManifestTest.cpp - Manifests, plans and number formats -------------===//

#include "tirx/Manifest/Embed.h"
#include "tirx/Manifest/LaunchPlan.h"

#include <catch2/catch.hpp>

#include <bit>
#include <cmath>
#include <random>

using namespace tirx::manifest;
using Catch::Contains;

namespace {

constexpr std::string_view example = R"({
  "version": 1, "name": "größe", "arch": "sm_90a",
  "symbols": [{"name": "n"}],
  "parameters": [
    {"name": "X", "kind": "buffer", "dtype": "float16", "shape": [4, "n"]},
    {"name": "s", "kind": "scalar", "dtype": "int8"}],
  "scratch": [{"name": "spare", "bytes": ["mul", "n", 2]}],
  "variants": [
    {"entry": "fast", "guard": ["eq", ["floormod", "n", 8], 0],
     "grid": [["min", "n", ["sm_count"]]], "block": [32], "cluster": [4],
     "tensor_maps": [{"base": "X", "dtype": "float16", "dims": ["n", 4],
       "strides": [["mul", "n", 2]], "box": [64, 2], "swizzle": "128B"}],
     "arguments": [{"kind": "struct", "size": 192, "fields": [
       {"kind": "scalar", "name": "s", "at": 1},
       {"kind": "tensor_map", "index": 0, "at": 64}]}]},
    {"entry": "slow", "grid": [1], "block": ["s"],
     "arguments": [{"kind": "pointer", "name": "spare", "byte_offset": 3},
                   {"kind": "integer", "dtype": "uint8", "value": "n"}]}]})";

struct Edit {
  std::string from;
  std::string to;
  std::string message;
};

Result<Manifest> edited(const Edit &edit) {
  std::string text(example);
  return fromJson(
      text.replace(text.find(edit.from), edit.from.size(), edit.to));
}

Result<LaunchPlan> plan(const Manifest &manifest, int64_t n, int64_t s) {
  BufferArgument x{0x1000, TensorType{DType::Float16, {4, n}}};
  auto plans = planLaunch(
      manifest, {{x, s}, {.smCount = 132}, [](const Scratch &, uint64_t) {
                   return 0x2000;
                 }});
  if (!plans)
    return plans.error();
  return plans->front();
}

} // namespace

TEST_CASE("a manifest survives JSON and PTX") {
  Manifest manifest = *fromJson(example);
  Result<Manifest> again = extract(".version 8.0" + embeddingFor(manifest));
  REQUIRE(again);
  CHECK(again->name == "größe");
  CHECK(toJson(*again) == toJson(manifest));
  CHECK(plan(*again, 64, 1)->arguments[0].tensorMaps[0].fields ==
        plan(manifest, 64, 1)->arguments[0].tensorMaps[0].fields);
}

TEST_CASE("an inconsistent manifest is refused") {
  Edit edit = GENERATE(values<Edit>({
      {R"("arch": "sm_90a",)", "", "lacks `arch`"},
      {R"("cluster")", R"("clusters")", "has the unknown key `clusters`"},
      {R"("int8")", R"("int7")", "dtype must be"},
      {R"("n", 8])", R"("n"])", "floormod"},
      {R"([4, "n"])", R"([4, "m"])", "`m` is neither a symbol nor"},
      {R"("name": "spare")", R"("name": "X")", "`X` is declared twice"},
      {R"("base": "X")", R"("base": "s")", "`s` is neither a buffer nor"},
      {R"([64, 2])", "[64]", "needs as many box extents"},
      {R"("index": 0)", R"("index": 1)", "`fast` has no tensor map 1"},
      {R"("at": 64)", R"("at": 32)", "is not aligned to 64"},
      {R"("at": 64)", R"("at": 128)", "ends past its struct"},
      {R"("at": 64)", R"("at": 0)", "overlap"},
      {"[32]", std::string(10000, '['), "nested too deeply"},
  }));
  Result<Manifest> manifest = edited(edit);
  REQUIRE(!manifest);
  CHECK_THAT(manifest.error().message, Contains(edit.message));
}

TEST_CASE("the first variant whose guard holds is planned") {
  Manifest manifest = *fromJson(example);
  LaunchPlan fast = *plan(manifest, 800, -2);
  CHECK(fast.entry == "fast");
  CHECK(fast.grid == Dim3{132, 1, 1});
  CHECK(fast.scratch.empty());
  CHECK(fast.arguments.at(0).bytes.at(1) == 0xfe);
  const PlannedTensorMap &map = fast.arguments[0].tensorMaps.at(0);
  CHECK(map.offset == 64);
  CHECK(map.fields.address == 0x1000);
  CHECK(map.fields.strides[0] == 1600);

  LaunchPlan slow = *plan(manifest, 9, 5);
  CHECK(slow.block == Dim3{5, 1, 1});
  CHECK(slow.scratch.at(0).bytes == 18);
  CHECK(slow.arguments.at(0).bytes ==
        std::vector<uint8_t>{3, 0x20, 0, 0, 0, 0, 0, 0});
  CHECK(slow.arguments.at(1).bytes == std::vector<uint8_t>{9});
}

TEST_CASE("only guards and constraints use definitions") {
  Manifest manifest = *fromJson(example);
  Expr n = Expr::symbol("n");
  manifest.definitions = {{"rest", Expr::apply(Expr::Op::FloorMod, {64, n})}};
  manifest.variants[0].guard =
      Expr::apply(Expr::Op::Not, {Expr::symbol("rest")});
  CHECK(versionOf(manifest) == 2);
  manifest = *fromJson(toJson(manifest));
  CHECK(plan(manifest, 32, 1)->entry == "fast");
  CHECK(plan(manifest, 24, 1)->entry == "slow");
  CHECK_THAT(plan(manifest, 0, 1).error().message,
             Contains("divides by zero (n = 0, s = 1)"));
  manifest.variants[0].grid[0] = Expr::symbol("rest");
  CHECK_THAT(fromJson(toJson(manifest)).error().message,
             Contains("`rest` is neither a symbol nor"));
}

TEST_CASE("a launch that the hardware would refuse is not planned") {
  Manifest manifest = *fromJson(example);
  CHECK_THAT(plan(manifest, 9, 128).error().message,
             Contains("not fit in int8"));
  CHECK_THAT(plan(manifest, 257, 1).error().message,
             Contains("not fit in uint8"));
  CHECK_THAT(plan(manifest, 9, 0).error().message, Contains("the block is 0"));

  Edit edit = GENERATE(values<Edit>({
      {R"("cluster": [4])", R"("cluster": [5])", "not divide into clusters"},
      {"[32]", "[32, 33]", "threads in a block is 1056"},
      {"[64, 2]", "[128, 2]", "the swizzle spans only 128"},
      {"[64, 2]", "[4, 2]", "needs a multiple of 16"},
      {"[64, 2]", "[64, 257]", "must have 1 to 256"},
      {R"("base")", R"("byte_offset": 8, "base")", "not aligned to 16 bytes"},
  }));
  CHECK_THAT(plan(*edited(edit), 64, 1).error().message,
             Contains(edit.message));
}

TEST_CASE("floats round to the nearest, and ties to even") {
  auto [dtype, largestBits, largest] = GENERATE(table<DType, uint64_t, double>({
      {DType::Float16, 0x7bff, 65504},
      {DType::BFloat16, 0x7f7f, 0x1.fep127},
      {DType::Float8E4M3, 0x7e, 448},
      {DType::Float8E5M2, 0x7b, 57344},
      {DType::Float4E2M1, 7, 6},
  }));
  CHECK(decodeFloat(dtype, largestBits) == largest);
  int wrong = 0;
  for (uint64_t bits = 0; bits < largestBits; ++bits) {
    double tie = (decodeFloat(dtype, bits) + decodeFloat(dtype, bits + 1)) / 2;
    wrong += encodeFloat(dtype, std::nextafter(tie, 0)) != bits;
    wrong += encodeFloat(dtype, tie) != bits + (bits % 2);
    wrong += encodeFloat(dtype, std::nextafter(tie, INFINITY)) != bits + 1;
  }
  CHECK(wrong == 0);
}

TEST_CASE("float32 is encoded as the host converts it") {
  std::mt19937 random;
  int wrong = 0;
  for (int exponent = -160; exponent < 135; ++exponent) {
    double value = std::ldexp(std::normal_distribution<>()(random), exponent);
    wrong += encodeFloat(DType::Float32, value) !=
             std::bit_cast<uint32_t>(static_cast<float>(value));
  }
  CHECK(wrong == 0);
}
