//===- RunTest.cpp - What stops a run, and what does not ------------------===//

#include "TestKernel.h"

#include <catch2/catch.hpp>

using namespace tirx::sim;
using Catch::Contains;

/// The one finding that ends the run, as a terminal shows it.
static std::string faultOf(TestKernel kernel) {
  Outcome outcome = kernel.run();
  REQUIRE(outcome.findings.size() == 1);
  return renderText(outcome.findings);
}

TEST_CASE("what is not modelled is an error that names it") {
  CHECK_THAT(faultOf({"frobnicate.b32 %r0;"}),
             Contains("<ptx>:2:1: error: `frobnicate.b32`"));
  CHECK_THAT(faultOf({"st.bulk.weak.shared::cta [%r0], 64, 0;"}),
             Contains("does not model this instruction"));
  CHECK_THAT(faultOf({"form: .callprototype ()_ ();"}),
             Contains("does not model indirect calls"));
  CHECK_THAT(faultOf({"add.wrap.s32 %r0, %r1, 1;"}),
             Contains("the modifier `.wrap`"));
  CHECK_THAT(faultOf({"add.s32 %r0, %r1;"}), Contains("too few operands"));
  CHECK_THAT(faultOf({"add.s32 %r0, %r1, %d0;"}),
             Contains("`%d0` has 64 bits, not 32"));
  CHECK_THAT(faultOf({"mov.u32 %r0, %pm0;"}), Contains("`%pm0`"));
  CHECK_THAT(faultOf({"red.global.exch.b32 [%data], 1;"}),
             Contains("only with one of `add min max and or xor inc dec`"));
  CHECK_THAT(faultOf({"bra nowhere;"}), Contains("no label `nowhere`"));
  CHECK_THAT(faultOf({"add.f32x2 %d0, %d1, %d2;"}),
             Contains("sm_90 does not have"));
}

TEST_CASE("a launch must fit the entry's directives") {
  CHECK_THAT(faultOf({.directives = ".reqntid 128"}),
             Contains("block is (64, 1, 1)"));
  CHECK_THAT(faultOf({.directives = ".maxntid 32"}), Contains("`.maxntid`"));
  CHECK_THAT(faultOf({.directives = ".reqnctapercluster 2"}),
             Contains("cluster is (1, 1, 1)"));
}

TEST_CASE("initializers may form a long chain") {
  TestKernel kernel{.body = R"(
      ld.global.u64 %d0, [v50000]; ld.global.u64 %d0, [%d0];
      mov.u64 %d1, v49998; setp.eq.u64 %p0, %d0, %d1;
      @%p0 st.global.u32 [%data], 7;)",
                    .threads = 1,
                    .declarations = ".global .u64 v0;"};
  for (int link = 1; link <= 50000; ++link)
    kernel.declarations += ".global .u64 v" + std::to_string(link) + " = v" +
                           std::to_string(link - 1) + ";";
  CHECK(kernel.run().findings.empty());
  CHECK(kernel.data[0] == 7);
}

TEST_CASE("bad addresses stop the run") {
  CHECK_THAT(faultOf({"ld.global.u32 %r0, [%data+4096];"}),
             Contains("reads 4 bytes of `data` at byte 4096, but its size is "
                      "4096 [out-of-bounds]"));
  CHECK_THAT(faultOf({"st.global.u32 [%data+-4], 0;"}),
             Contains("`data` at byte -4"));
  CHECK_THAT(faultOf({"st.shared.u32 [%smem+16384], 0;"}),
             Contains("[out-of-bounds]"));
  CHECK_THAT(faultOf({"ld.global.u32 %r0, [%data+2];"}),
             Contains("[misaligned]"));
  CHECK_THAT(faultOf({"ld.u32 %r0, [0];"}), Contains("no buffer lies there"));
  CHECK_THAT(faultOf({"@!%low trap;"}), Contains("`trap` in warp 1 of CTA 0"));
}

TEST_CASE("the unused bytes of a widened load need not exist") {
  TestKernel kernel{.body = R"(
      .pragma "used_bytes_mask 0xfff";
      ld.global.v4.u32 {%r0, %r1, %r2, %r3}, [%data];
      st.global.u32 [%data], %r2;)",
                    .threads = 1,
                    .data = {1, 2, 3}};
  CHECK(kernel.run().findings.empty());
  CHECK(kernel.data[0] == 3);
}

TEST_CASE("an asynchronous copy lands only later") {
  TestKernel kernel{.body = R"(
      st.shared.u32 [%slot], 5;
      cp.async.ca.shared.global [%slot], [%data], 4;
      ld.shared.u32 %r0, [%slot];
      cp.async.wait_all;
      ld.shared.u32 %r1, [%slot];
      st.global.v2.u32 [%data], {%r0, %r1};)",
                    .threads = 1,
                    .data = {9, 0}};
  CHECK(kernel.run().findings.empty());
  CHECK(kernel.data == std::vector<uint32_t>{5, 9});
}

TEST_CASE("printf writes in the order of the CTAs") {
  std::string format;
  for (char c : std::string_view("%d:%5.2f %s%%\n"))
    format += std::to_string(c) + ",";
  TestKernel kernel{
      .body = R"(
      .local .align 8 .b8 values[24];
      .param .b64 a, b;
      st.local.u32 [values], %cta;
      st.local.f64 [values+8], 1.5;
      mov.u64 %d0, word; st.local.u64 [values+16], %d0;
      mov.u64 %d0, format; st.param.b64 [a], %d0;
      cvta.local.u64 %d0, values; st.param.b64 [b], %d0;
      call vprintf, (a, b);)",
      .threads = 1,
      .ctas = 3,
      .declarations =
          ".global .b8 word[] = {111, 107, 0}; .global .b8 format[] = {" +
          format + "0};"};
  std::string expected = "0: 1.50 ok%\n1: 1.50 ok%\n2: 1.50 ok%\n";
  CHECK(kernel.run().output == expected);
  CHECK(kernel.check().output == expected);

  // The width 5 becomes 555555555.
  kernel.declarations =
      replaced(kernel.declarations, "53,", "53,53,53,53,53,53,53,53,53,");
  CHECK_THAT(faultOf(kernel), Contains("prints with `%555555555.2f`"));
}

TEST_CASE("resident CTAs can wait for each other, and no others") {
  TestKernel kernel{.body = R"(
      mov.u32 %r1, %nctaid.x;
      @%first red.release.gpu.global.add.u32 [%data], 1;
    spin:
      ld.acquire.gpu.global.u32 %r0, [%data];
      setp.lt.u32 %p0, %r0, %r1;
      @%p0 bra spin;)",
                    .threads = 1024,
                    .ctas = 8,
                    .options = {.sms = 4}};
  CHECK(kernel.kinds().empty());
  kernel.ctas = 9;
  CHECK_THAT(faultOf(kernel),
             Contains("nothing on the GPU changes any more [livelock]"));
}

TEST_CASE("a kernel that runs for ever ends with a finding") {
  Options brief{.stepLimit = 1 << 20};
  CHECK_THAT(faultOf({.body = "spin: bra spin;", .options = brief}),
             Contains("has changed no memory"));
  TestKernel busy{
      .body =
          "mov.u32 %r0, 0;"
          "spin: add.u32 %r0, %r0, 1; st.shared.u32 [%slot], %r0; bra spin;",
      .options = brief};
  CHECK_THAT(faultOf(busy), Contains("has reached the limit"));
  CHECK(busy.kinds() == "livelock");
}

TEST_CASE("setmaxnreg trades within the CTA's pool") {
  std::string body = R"(
      setp.lt.u32 %p0, %warp, 4;
      @%p0 setmaxnreg.inc.sync.aligned.u32 232;
      @!%p0 setmaxnreg.dec.sync.aligned.u32 136;)";
  TestKernel kernel{.body = body, .threads = 384, .directives = ".maxntid 384"};
  CHECK(kernel.kinds().empty());
  kernel.body = replaced(body, "136", "144");
  CHECK_THAT(faultOf(kernel), Contains("waiting for more than 168 registers"));
  kernel.directives = ".maxnreg 128";
  CHECK_THAT(faultOf(kernel),
             Contains("lowers the register count to 144, but it is 128"));
  kernel.directives = ".maxnreg 176";
  CHECK_THAT(faultOf(kernel), Contains("do not fit in an SM"));
  kernel.directives = "";
  CHECK(kernel.kinds() == "illegal-instruction?");
  // ptxas starts with the largest count if that is below the bound.
  kernel.directives = ".maxntid 384";
  kernel.body = replaced(replaced(body, "232", "120"), "136", "32");
  CHECK(kernel.kinds().empty());
}

TEST_CASE("every schedule starts from the same memory") {
  TestKernel kernel{"red.global.add.u32 [%data], 1;"};
  CHECK(kernel.check().findings.empty());
  CHECK(kernel.data[0] == 64);
}

TEST_CASE("bank conflicts are counted by line") {
  TestKernel kernel{.body = R"(st.shared.u32 [%slot], 1;
      ld.shared.u32 %r0, [%smem+1024];
      mad.lo.u32 %r1, %thread, 128, %smem; st.shared.u32 [%r1+2048], 1;
      mad.lo.u32 %r1, %thread, 16, %smem; st.shared.v4.u32 [%r1+8192], {1, 2, 3, 4};
      mad.lo.u32 %r1, %thread, 32, %smem; st.shared.v4.u32 [%r1+12288], {1, 2, 3, 4};)",
                    .threads = 32,
                    .options = {.countsBanks = true}};
  std::vector<std::array<uint64_t, 3>> counts;
  Outcome outcome = kernel.check();
  for (const BankUse &use : outcome.bankUse.value())
    counts.push_back({use.location.line, use.passes, use.idealPasses});
  CHECK(counts == decltype(counts){
                      {2, 1, 1}, {3, 1, 1}, {4, 32, 1}, {5, 4, 4}, {6, 8, 4}});
}
