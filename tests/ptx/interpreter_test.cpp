// Kernels written by hand: what they must give, and the faults that must not pass.
#include <gmock/gmock.h>

#include <cstring>

#include "tests/ptx/fault.hpp"
#include "tests/ptx/launch.hpp"

namespace faceveil::ptx {
namespace {

using testing::ElementsAre;

// Runs `body` with the thread's number in %r0, and the address of its word in %rd0. Returns what
// each thread leaves in %r1.
std::vector<std::uint32_t> results_of(const std::string& body, unsigned threads = 1) {
  Memory memory;
  Module module(R"(
    .shared .align 4 .b8 words[256];
    .visible .entry test(.param .u64 out) {
      ld.param.u64 %rd1, [out];
      mov.u32 %r0, %tid.x;  // a comment; with { signs
      mad.wide.u32 %rd0, %r0, 4, %rd1;
    )" + body + "\n st.global.u32 [%rd0], %r1;\n }",
                memory);
  std::vector<std::uint32_t> results(threads);
  std::uint8_t* out = memory.allocate(4 * threads);
  void* const arguments[] = {static_cast<void*>(&out)};
  launch(module.kernel("test"), {}, {threads}, arguments, memory);
  std::memcpy(results.data(), out, 4 * threads);
  return results;
}

TEST(Interpreter, ArithmeticHeedsWidthAndSign) {
  for (const auto& [instruction, expected] : std::map<std::string, std::uint32_t>{
           {"mul.hi.u32 %r1, -1, 6", 5},
           {"mul.hi.s32 %r1, -1, 6", 0xFFFFFFFF},
           {"shr.s32 %r1, 0x80000000, 40", 0xFFFFFFFF},
           {"shr.u32 %r1, -1, 28", 15},
           {"shl.b32 %r1, 1, 32", 0},
           {"fma.rn.f32 %r1, 0f3F800001, 0f3F7FFFFE, 0fBF800000", 0xA8800000},
           {"div.s32 %r1, -7, 2", 0xFFFFFFFD},
           {"min.u32 %r1, -1, 3", 3},
           {"min.s32 %r1, -1, 3", 0xFFFFFFFF},
           {"bfe.s32 %r1, 0xA50, 8, 4", 0xFFFFFFFA},
           {"bfi.b32 %r1, 0xFF, 0x1000, 4, 4", 0x10F0},
           {"prmt.b32 %r1, 0x03020180, 0x07060504, 0x8741", 0xFF070401},
           {"lop3.b32 %r1, 0xF0, 0xCC, 0xAA, 0x96", 0x96},
           {"shf.l.wrap.b32 %r1, 0xF0000000, 1, 36", 0x1F},
           {"cvt.s32.s8 %r1, 0x180", 0xFFFFFF80},
           {"bfind.shiftamt.u32 %r1, 4", 29}}) {
    EXPECT_THAT(results_of(instruction + ";"), ElementsAre(expected)) << instruction;
  }
}

TEST(Interpreter, LanesThatHavePartedMeetAtAShuffle) {
  const auto results = results_of(R"(
      mov.u32 %r2, 0;
    again:
      setp.lt.u32 %p1, %r2, %r0;
      @%p1 add.u32 %r2, %r2, 1;
      @%p1 bra again;
      shfl.sync.bfly.b32 %r1, %r2, 31, 31, -1;)",
                                  32);
  for (unsigned lane = 0; lane < 32; ++lane) EXPECT_EQ(results[lane], 31 - lane);
}

TEST(Interpreter, OnlyABarrierOrdersWarps) {
  const auto last_first = [](const std::string& barrier) {
    return results_of("mad.lo.u32 %r2, %r0, 4, words; st.shared.u32 [%r2], %r0;" + barrier +
                          "mad.lo.s32 %r2, %r0, -4, words; ld.shared.u32 %r1, [%r2+252];",
                      64);
  };
  EXPECT_EQ(last_first("bar.sync 0;").front(), 63);
  EXPECT_EQ(last_first("bar.sync 0;").back(), 0);
  EXPECT_NE(last_first(""), last_first("bar.sync 0;"));
}

TEST(Interpreter, FaultsAreNamed) {
  const std::string half = "setp.lt.u32 %p1, %r0, 16;";
  for (const auto& [body, message] : std::map<std::string, std::string>{
           {"ld.global.u32 %r1, [%rd0+4];", "outside global memory, at ld.global"},
           {"ld.shared.u32 %r1, [words+256];", "outside shared memory"},
           {"ld.shared.u32 %r1, [words+2];", "misaligned"},
           {half + "@%p1 bar.sync 0; @!%p1 bar.sync 0;", "different barriers"},
           {half + "@%p1 bar.warp.sync -1; bar.sync 0;", "never come"},
           {"sin.approx.f32 %f1, %f2;", "unknown opcode"},
           {"add.sat.s32 %r1, 1, 2;", "unknown modifier"},
           {"add.f64 %fd1, %fd2, %fd3;", "unknown form"},
           {"mov.u32 %r1, %clock;", "unknown register"}}) {
    EXPECT_THAT([&] { results_of(body, 32); },
                testing::ThrowsMessage<Fault>(testing::HasSubstr(message)));
  }
}

}  // namespace
}  // namespace faceveil::ptx
