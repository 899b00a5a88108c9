//===- Compiler.cpp - Compiling and inspecting, for Python ----------------===//

#include "Commands.h"
#include "Module.h"
#include "Worker.h"
#include "tirx/Inspect/Inspect.h"
#include "tirx/Launch/Program.h"
#include "tirx/Manifest/CHeader.h"
#include "tirx/Manifest/Cubin.h"
#include "tirx/Manifest/Embed.h"
#include "tirx/Target/Tools.h"

#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/vector.h>

using namespace tirx::launch;

namespace tirx::python {
namespace {

using driver::Emit;
/// Those of a command line, with the source's path.
using Arguments = std::vector<std::string>;
using Files = std::map<std::string, std::string>;

nb::dict compileWith(const decltype(KernelOptions::compiler) &compiler,
                     const Arguments &arguments, const Files &files,
                     Emit emit) {
  auto [result, warnings] = computeAside("CompileError", [=] {
    KernelOptions kernel = tool::parseKernelOptions(arguments);
    kernel.source.files = files;
    kernel.compiler = compiler;
    return compileSource(kernel, emit);
  });
  nb::dict fields;
  fields["output"] = toBytes(result.output);
  fields["warnings"] = warnings;
  fields["results"] = result.results;
  fields["picks"] = result.picks;
  fields["files"] = result.dependencies;
  fields["probed_paths"] = result.probedPaths;
  fields["variables"] = result.variablesRead;
  return fields;
}

nb::dict compile(const Arguments &arguments, const Files &files, bool toPtx) {
  return compileWith(nullptr, arguments, files,
                     toPtx ? Emit::Ptx : Emit::Manifest);
}

nb::dict explain(const Arguments &arguments, const Files &files) {
  return compileWith(inspect::explain, arguments, files, Emit::Cubin);
}

nb::dict draw(const Arguments &arguments, const Files &files,
              const std::optional<std::string> &buffer, bool asSvg) {
  auto compiler = [=](const driver::CompileOptions &options) {
    return inspect::drawBuffer(options, buffer, {.isSvg = asSvg});
  };
  return compileWith(compiler, arguments, files, Emit::Manifest);
}

nb::tuple assemblePtx(const std::string &ptx) {
  auto [cubin, warnings] = computeAside("CompileError", [=] {
    Program program{ptx, valueOrStop(manifest::extract(ptx)), "<ptx>"};
    return manifest::seal(assemble(program, /*lacksManifest=*/false));
  });
  return nb::make_tuple(toBytes(cubin), warnings);
}

std::string makeHeader(const std::string &cubin, const std::string &prefix) {
  auto write = [=] {
    return valueOrStop(
        toCHeader(valueOrStop(manifest::extract(cubin)), cubin, prefix));
  };
  return computeAside("ArgumentError", write).first;
}

} // namespace

void bindCompiler(nb::module_ &module) {
  module.def("set_own_directories", setOwnDirectories);
  module.def("compile", compile);
  module.def("explain", explain);
  module.def("draw", draw, nb::arg(), nb::arg(), nb::arg().none(), nb::arg());
  module.def("assemble", assemblePtx);
  module.def("make_header", makeHeader);
  module.attr("DEFAULT_ARCH") = driver::CompileOptions().arch;
}

} // namespace tirx::python
