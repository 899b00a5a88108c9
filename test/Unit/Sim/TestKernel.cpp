//===- TestKernel.cpp - A few lines of PTX as a whole launch --------------===//

#include "TestKernel.h"

#include <cstring>
#include <set>
#include <stdexcept>

namespace tirx::sim {

std::string replaced(std::string text, std::string_view part,
                     std::string_view replacement) {
  size_t start = text.find(part);
  if (start == std::string::npos)
    throw std::invalid_argument("the text lacks " + std::string(part));
  return text.replace(start, part.size(), replacement);
}

std::string without(std::string text, std::string_view part) {
  return replaced(std::move(text), part, "");
}

static std::string expandWaits(std::string body) {
  for (size_t start; (start = body.find("WAIT(")) != std::string::npos;) {
    size_t end = body.find(')', start);
    std::string operands =
        replaced(body.substr(start, end - start), "WAIT(", "[%smem+");
    body.replace(
        start, end + 1 - start,
        "{ again: mbarrier.try_wait.parity.acquire.cluster.shared.b64 %done, " +
            replaced(operands, ",", "],") + "; @!%done bra again; }");
  }
  return body;
}

static Outcome launch(TestKernel &kernel, decltype(&run) simulate) {
  // The body starts on line 2.
  std::string ptx =
      ".version 8.8 .target " + kernel.target +
      " .address_size 64 "
      ".extern .shared .align 1024 .b8 dynamic[];" +
      kernel.declarations + ".entry test(.param .u64 data) " +
      kernel.directives +
      " {"
      ".reg .pred %p<4>, %first, %low, %lead, %done;"
      ".reg .b32 %r<8>, %thread, %warp, %cta, %smem, %slot;"
      ".reg .b64 %d<4>, %data, %word;"
      "mov.u32 %thread, %tid.x; shr.u32 %warp, %thread, 5;"
      "mov.u32 %cta, %ctaid.x; setp.eq.u32 %first, %thread, 0;"
      "setp.eq.u32 %low, %warp, 0; setp.eq.u32 %lead, %cta, 0;"
      "mov.u32 %smem, dynamic; mad.lo.u32 %slot, %thread, 4, %smem;"
      "add.u32 %slot, %slot, 1024; ld.param.u64 %data, [data];"
      "mad.wide.u32 %word, %thread, 4, %data;\n" +
      expandWaits(kernel.body) + "\n}";
  Memory memory;
  uint64_t address =
      memory.add("data",
                 {reinterpret_cast<uint8_t *>(kernel.data.data()),
                  kernel.data.size() * sizeof(uint32_t)},
                 kernel.contents);
  manifest::LaunchPlan plan{
      .entry = "test",
      .grid = {kernel.ctas, 1, 1},
      .block = {kernel.threads, 1, 1},
      .cluster = {kernel.cluster, 1, 1},
      .sharedBytes = 16 << 10,
      .arguments = {{std::vector<uint8_t>(sizeof(address))}}};
  std::memcpy(plan.arguments[0].bytes.data(), &address, sizeof(address));
  return simulate({.ptx = ptx, .plan = plan, .memory = memory}, kernel.options);
}

Outcome TestKernel::run() { return launch(*this, sim::run); }

Outcome TestKernel::check() { return launch(*this, sim::check); }

std::string TestKernel::kinds() {
  std::set<std::string> names;
  for (const Finding &finding : TestKernel(*this).check().findings)
    names.insert(finding.kind == FindingKind::InvalidPtx
                     ? finding.message
                     : std::string(nameOf(finding.kind)) +
                           (finding.severity == Severity::Warning ? "?" : ""));
  std::string text;
  for (const std::string &name : names)
    text += (text.empty() ? "" : " ") + name;
  return text;
}

} // namespace tirx::sim
