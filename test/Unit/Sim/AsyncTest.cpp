//===- AsyncTest.cpp - Waits and fences around the engines ----------------===//

#include "TestKernel.h"

#include <catch2/catch.hpp>

using namespace tirx::sim;
using Catch::Contains;

static std::string kindsOf(std::string body) {
  return TestKernel{std::move(body)}.kinds();
}

TEST_CASE("cp.async is ordered by its group's wait") {
  std::string body = R"(
      cp.async.ca.shared.global [%slot], [%word], 4;
      cp.async.commit_group;
      cp.async.ca.shared.global [%slot+256], [%word], 4;
      cp.async.commit_group;
      cp.async.wait_group 1;
      bar.sync 0;
      ld.shared.u32 %r0, [%smem+1024];
      cp.async.wait_all;)";
  CHECK(kindsOf(body).empty());
  CHECK_THAT(kindsOf(replaced(body, "wait_group 1", "wait_group 2")),
             Contains("race"));
  CHECK_THAT(kindsOf(without(body, "bar.sync 0;")), Contains("race"));
  CHECK_THAT(kindsOf(replaced(body, "+1024]", "+1280]")), Contains("race"));
}

TEST_CASE("a bulk load is ordered by its mbarrier's bytes") {
  std::string body = R"(
      @%first mbarrier.init.shared.b64 [%smem], 1;
      bar.sync 0;
      @%first cp.async.bulk.shared::cta.global.mbarrier::complete_tx::bytes [%smem+1024], [%data], 128, [%smem];
      @%first cp.async.bulk.shared::cta.global.mbarrier::complete_tx::bytes [%smem+1152], [%data], 128, [%smem];
      @%first mbarrier.arrive.expect_tx.shared.b64 _, [%smem], 256;
      WAIT(0, 0)
      ld.shared.u32 %r0, [%slot];)";
  CHECK(kindsOf(body).empty());
  CHECK_THAT(kindsOf(replaced(body, "], 256", "], 128")), Contains("race"));
  CHECK(kindsOf(replaced(body, "], 256", "], 272")) == "deadlock");
}

TEST_CASE("a bulk store needs a proxy fence and a wait") {
  std::string body = R"(
      st.shared.u32 [%slot], 1;
      fence.proxy.async.shared::cta;
      bar.sync 0;
      @%first cp.async.bulk.global.shared::cta.bulk_group [%data], [%smem+1024], 256;
      cp.async.bulk.commit_group;
      cp.async.bulk.wait_group.read 0;
      bar.sync 1;
      st.shared.u32 [%slot], 2;)";
  std::string unfenced = without(body, "fence.proxy.async.shared::cta;");
  CHECK(kindsOf(body).empty());
  CHECK(kindsOf(unfenced) == "missing-fence");
  CHECK(kindsOf("fence.proxy.async;" + unfenced) == "missing-fence");
  CHECK(kindsOf(replaced(body, "async.shared::cta;", "async.global;")) ==
        "missing-fence");
  CHECK(kindsOf(replaced(unfenced, "bar.sync 0;",
                         "bar.sync 0; @%first fence.proxy.async;"))
            .empty());
  CHECK_THAT(kindsOf(without(body, "cp.async.bulk.commit_group;")),
             Contains("race"));

  std::string readBack = body + "ld.global.u32 %r0, [%word];";
  CHECK(kindsOf(readBack) == "race");
  CHECK(kindsOf(without(readBack, ".read")).empty());
}

TEST_CASE("wgmma holds its registers and its operands until the wait") {
  std::string body = R"(
      mad.lo.u32 %r4, %thread, 16, %smem; st.shared.v4.u32 [%r4], {0, 0, 0, 0};
      fence.proxy.async; bar.sync 0;
      shr.u32 %r5, %smem, 4; or.b32 %r5, %r5, 0x80000; mov.b64 %d0, {%r5, 16};
      wgmma.fence.sync.aligned;
      wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 {%r0, %r1, %r2, %r3}, %d0, %d0, 0, 1, 1, 0, 0;
      wgmma.commit_group.sync.aligned;
      mov.b32 %r6, %r0;
      wgmma.wait_group.sync.aligned 0;
      st.global.u32 [%word], %r6;
      @%first st.shared.u32 [%smem], 1;)";
  auto kinds = [](std::string text) {
    return TestKernel{std::move(text), 128}.kinds();
  };
  CHECK(kinds(body).empty());
  CHECK(kinds(without(body, "wgmma.fence.sync.aligned;")) == "missing-fence");
  CHECK(kinds(without(body, "fence.proxy.async;")) == "missing-fence");
  CHECK(kinds(replaced(body, "mov.b32 %r6, %r0", "neg.f32 %r6, %r0")) ==
        "missing-wait");
  CHECK(kinds(replaced(body, "aligned 0", "aligned 1")) == "missing-wait race");
}

TEST_CASE("tensor memory passes between warps with waits and fences") {
  std::string body = R"(
      @%low tcgen05.alloc.cta_group::1.sync.aligned.shared::cta.b32 [%smem], 32;
      bar.sync 0;
      ld.shared.u32 %r7, [%smem];
      @%low tcgen05.st.sync.aligned.32x32b.x1.b32 [%r7], {%thread};
      tcgen05.wait::st.sync.aligned;
      tcgen05.fence::before_thread_sync; bar.sync 1; tcgen05.fence::after_thread_sync;
      setp.eq.u32 %p0, %warp, 4;
      @!%p0 bra end;
      tcgen05.ld.sync.aligned.32x32b.x1.b32 {%r0}, [%r7];
      tcgen05.wait::ld.sync.aligned;
      st.global.u32 [%word], %r0;
    end:
      tcgen05.fence::before_thread_sync; bar.sync 2; tcgen05.fence::after_thread_sync;
      @%low tcgen05.dealloc.cta_group::1.sync.aligned.b32 %r7, 32;)";
  auto kinds = [](std::string text) {
    return TestKernel{
        .body = std::move(text), .threads = 160, .target = "sm_100a"}
        .kinds();
  };
  std::string release =
      "@%low tcgen05.dealloc.cta_group::1.sync.aligned.b32 %r7, 32;";
  CHECK(kinds(body).empty());
  CHECK(kinds(without(body, "tcgen05.fence::before_thread_sync;")) ==
        "missing-fence?");
  CHECK(kinds(without(body, "tcgen05.fence::after_thread_sync;")) ==
        "missing-fence?");
  CHECK(kinds(without(body, "tcgen05.wait::ld.sync.aligned;")) ==
        "missing-wait?");
  CHECK_THAT(kinds(without(body, "tcgen05.wait::st.sync.aligned;")),
             Contains("race"));
  CHECK(kinds(replaced(body, "{%r0}, [%r7]", "{%r0}, [%r7+1]")) ==
        "uninitialized");
  CHECK_THAT(kinds(without(body, "bar.sync 2;")), Contains("tmem-misuse"));
  CHECK(kinds(without(body, release)) == "tmem-misuse");
  CHECK(kinds(body + release) == "tmem-misuse");
}
