//===- CompileFuzzer.cpp - Evaluating and compiling TIRx ------------------===//

#include "Fuzz.h"
#include "tirx/Driver/Compile.h"

#include "llvm/ADT/StringExtras.h"

#include <cassert>
#include <fstream>
#include <sys/mman.h>

using namespace tirx;

/// Reads a first line such as `# arch=sm_90a stages=2 dynamic=K M=128`.
static driver::CompileOptions optionsFor(llvm::StringRef input) {
  driver::CompileOptions options;
  for (llvm::StringRef word : llvm::split(input.split('\n').first, ' ')) {
    auto [name, value] = word.split('=');
    int number = 0;
    bool isSmall = llvm::to_integer(value, number) && number > 0 && number <= 8;
    if (name == "arch")
      options.arch = value;
    else if (name == "entry")
      options.entry = value;
    else if (name == "dynamic")
      options.dynamicExtents.push_back({value.str()});
    else if (name == "stages" && isSmall)
      options.stages = number;
    else if (name == "cluster" && isSmall)
      options.cluster = number;
    else if (name == "no_pipeline")
      options.pipeline = false;
    else if (name == "no_warp_specialize")
      options.warpSpecialize = false;
    else if (!value.empty())
      options.defines.emplace_back(name, value);
  }
  return options;
}

void tirx::fuzz(std::string_view input) {
  static const std::string path =
      "/proc/self/fd/" + std::to_string(memfd_create("input", 0));
  std::ofstream(path, std::ios::binary) << input;

  driver::CompileOptions options = optionsFor(input);
  options.path = path;
  options.includeDirs = {TIRX_SAMPLES "/gemm/blackwell"};
  options.emit = driver::Emit::Ptx;
  driver::CompileResult result = driver::compile(options);
  assert(result.status == driver::Status::Success ||
         result.diagnostics.find("error") != std::string::npos);
  // A crash inside LLVM is caught, and reported as an error. Errors also quote
  // the input.
  assert(result.diagnostics.find("it crashed\n") == std::string::npos ||
         input.find("it crashed") != std::string::npos);
}
