// Stands in for the libraries that are not in the tree yet.

#include "Exit.h"
#include "tirx/Sim/Simulator.h"

namespace tirx {
#ifndef HAS_TirxDriver
driver::CompileResult driver::compile(const CompileOptions &) {
  tool::stop(Status::MissingTool, "this build has no compiler");
}
driver::CompileResult driver::assemble(std::string_view, const std::string &) {
  return compile({});
}
#endif
#ifndef HAS_TirxSim
int sim::defaultSmCount(std::string_view) {
  tool::stop(tool::Status::MissingTool, "this build has no simulator");
}
uint64_t sim::Memory::add(std::string, std::span<uint8_t>, Contents) {
  return defaultSmCount("");
}
sim::Outcome sim::run(const Launch &, const Options &) { return {}; }
sim::Outcome sim::check(const Launch &, const Options &) { return {}; }
std::string sim::renderText(std::span<const Finding>) { return {}; }
std::string sim::renderJson(std::span<const Finding>) { return {}; }
#endif
} // namespace tirx
