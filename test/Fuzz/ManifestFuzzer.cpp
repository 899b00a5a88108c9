//===- ManifestFuzzer.cpp - Reading manifests and planning launches -------===//

#include "Fuzz.h"
#include "tirx/Manifest/CHeader.h"
#include "tirx/Manifest/Embed.h"
#include "tirx/Manifest/LaunchPlan.h"

#include <cassert>

using namespace tirx::manifest;

/// Plans a launch in which every symbol and scalar is `value`.
static void planWith(const Manifest &manifest, int64_t value) {
  constexpr uint64_t address = uint64_t(1) << 40;
  LaunchRequest request;
  request.bindings.smCount = 132;
  request.allocateScratch = [](const Scratch &, uint64_t) { return address; };
  for (const Symbol &symbol : manifest.symbols)
    request.bindings.symbols.push_back({symbol.name, value});
  for (const Parameter &parameter : manifest.parameters)
    request.arguments.push_back(parameter.isBuffer()
                                    ? Argument(BufferArgument{address})
                                    : Argument(value));
  (void)planLaunch(manifest, request);
}

void tirx::fuzz(std::string_view input) {
  // Whatever does not start as JSON is taken for PTX or a cubin.
  auto manifest = input.starts_with('{') ? fromJson(input) : extract(input);
  if (!manifest)
    return;
  auto again = extract(".version 8.8" + embeddingFor(*manifest));
  assert(again && toJson(*again) == toJson(*manifest));
  for (int64_t value : {int64_t(0), int64_t(256), int64_t(1) << 62})
    planWith(*manifest, value);
  (void)toCHeader({{"image", *manifest}}, "kernel");
}
