//===- LoadedKernel.cpp - An entry that is ready to launch ----------------===//

#include "LoadedKernel.h"

#include "Decode/Decoder.h"
#include "Fault.h"
#include "Units/Tma/TensorMap.h"
#include "Words.h"

#include <algorithm>

namespace tirx::sim {

LoadedKernel::LoadedKernel(const Launch &launch, const Options &options,
                           Reporter &reporter)
    : launch(launch), options(options), reporter(reporter),
      module(ptx::parse(launch.ptx)), memory(launch.memory) {
  auto found = module.functions.find(launch.plan.entry);
  if (found == module.functions.end() || !found->second.isEntry ||
      !found->second.body)
    failAt(0, 0, {"the module has no entry `", launch.plan.entry, "`"});
  const ptx::Function &entry = found->second;
  program = Decoder(module, launch, memory).decodeEntry(entry);
  checkDirectives(entry);
  passArguments(entry);
  for (const manifest::PlannedScratch &scratch : launch.plan.scratch)
    if (scratch.zeroed && scratch.bytes)
      std::memset(memory.find(scratch.address, scratch.bytes, /*writing=*/true),
                  0, scratch.bytes);
}

Kernel LoadedKernel::get() const {
  static const manifest::DebugTable noNames;
  return {program, launch.plan, launch.debug ? *launch.debug : noNames,
          memory,  options,     reporter};
}

static std::string spell(const manifest::Dim3 &size) {
  return concat({"(", size[0], ", ", size[1], ", ", size[2], ")"});
}

static uint64_t getSharedLimit(std::string_view target) {
  if (target == "sm_80")
    return 163 << 10;
  return isAmong(target, "sm_86 sm_89") || target.starts_with("sm_12")
             ? 99 << 10
             : manifest::maxSharedBytes;
}

void LoadedKernel::checkDirectives(const ptx::Function &entry) const {
  const manifest::LaunchPlan &plan = launch.plan;
  for (const auto &[name, numbers] : entry.directives) {
    manifest::Dim3 size{1, 1, 1};
    std::copy_n(numbers.begin(), std::min(numbers.size(), size.size()),
                size.begin());
    bool isOfBlock = name.ends_with("ntid");
    const manifest::Dim3 &given = isOfBlock ? plan.block : plan.cluster;
    if ((isAmong(name, "reqntid reqnctapercluster") && given != size) ||
        (isAmong(name, "maxntid maxclusterrank") &&
         volumeOf(given) > volumeOf(size)))
      failAt(entry.line, 1,
             {"the entry has `.", name, "` ", spell(size),
              ", but the launch's ", isOfBlock ? "block" : "cluster", " is ",
              spell(given)});
  }
  uint64_t shared = plan.sharedBytes;
  for (const SharedVariable &variable : program.sharedVariables)
    shared += variable.bytes;
  uint64_t mostShared = getSharedLimit(module.target);
  if (shared > mostShared)
    failAt(entry.line, 1,
           {"the launch needs ", shared,
            " bytes of shared memory, but a CTA has at most ", mostShared});
  if (program.registerCount &&
      *program.registerCount * volumeOf(plan.block) > registersPerSm)
    failAt(entry.line, 1,
           {volumeOf(plan.block), " threads with ", *program.registerCount,
            " registers each do not fit in an SM's ", registersPerSm});
  uint64_t ctas = volumeOf(plan.grid),
           room = countResidentClusters(get()) * volumeOf(plan.cluster);
  if (plan.attributes.cooperative && ctas > room)
    failAt(entry.line, 1,
           {"the cooperative launch has ", ctas, " CTAs, but only ", room,
            " fit on the GPU"});
}

void LoadedKernel::passArguments(const ptx::Function &entry) {
  const std::vector<manifest::PlannedArgument> &arguments =
      launch.plan.arguments;
  if (arguments.size() != program.parameters.size())
    failAt(entry.line, 1,
           {"the entry has ",
            counted(int64_t(program.parameters.size()), "parameter"),
            ", but the launch passes ", arguments.size()});
  for (size_t index = 0; index < arguments.size(); ++index) {
    auto [offset, bytes] = program.parameters[index];
    const ptx::Variable &parameter = entry.parameters[index];
    if (arguments[index].bytes.size() != bytes)
      failAt(parameter.line, parameter.column,
             {"`", parameter.name, "` has ", counted(bytes, "byte"),
              ", but the launch passes ", arguments[index].bytes.size()});
    uint8_t *target =
        memory.find(toGeneric(Space::Param, offset), bytes, /*writing=*/false);
    std::ranges::copy(arguments[index].bytes, target);
    for (const manifest::PlannedTensorMap &map : arguments[index].tensorMaps)
      encodeTensorMap(map.fields, target + map.offset);
  }
}

} // namespace tirx::sim
