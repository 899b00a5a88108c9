//===- CompileFuzzer.cpp - Evaluating and compiling TIRx ------------------===//

#include "Fuzz.h"
#include "tirx/Driver/Compile.h"

#include <cassert>
#include <fstream>
#include <sys/mman.h>

void tirx::fuzz(std::string_view input) {
  static const std::string path =
      "/proc/self/fd/" + std::to_string(memfd_create("input", 0));
  std::ofstream(path, std::ios::binary) << input;

  driver::CompileOptions options;
  options.path = path;
  options.emit = driver::Emit::Ptx;
  options.arch = input.find("sm_90a") == input.npos ? "sm_100a" : "sm_90a";
  driver::CompileResult result = driver::compile(options);
  assert(result.status == driver::Status::Success ||
         result.diagnostics.find("error") != std::string::npos);
}
