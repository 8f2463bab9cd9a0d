// How emitted code reads. That it computes the right thing is tested by running it: tests/python/test_door_*.py.
#include <gtest/gtest.h>

#include "emit/project.h"
#include "ir/text.h"
#include "support/diagnostic.h"
#include "support/text.h"

namespace jumar::emit {
namespace {

ir::Kernel kernel_of(std::string_view declarations, std::string_view body) {
  return ir::parse(cat("kernel @main {\nfacts executable\n", declarations, '\n', body, "\n}"), "/src/add.py");
}

/// The rest of the first line that has `start`.
std::string after(const std::string& text, std::string_view start) {
  const size_t found = text.find(start);
  if (found == std::string::npos) return "(missing)";
  const size_t begin = found + start.size();
  return text.substr(begin, text.find('\n', begin) - begin);
}

std::string spelled(std::string_view expression) {
  const ir::Kernel kernel = kernel_of("scalar %a: i32\nscalar %b: i32\nscalar %w: i64\nscalar %c: u8\nscalar %h: f16",
                                      cat("on vector { let %result = ", expression, " }"));
  return after(emit_source(kernel).text, "result = ");
}

TEST(Emit, AWholeKernel) {
  const ir::Kernel kernel = kernel_of(R"(symbol %n: i32
input %A: gm f32[%n]
local %tile: ub f32[64] at 512
view %bits: i16[128] of %tile
blocks %n / 128 as %cid
vector_cores 2 as %vid)",
                                      R"(on vector {
  dma %tile, %A[%cid * 128 + %vid * 64], elements=64 loc("add.py":7)
  set_flag mte2 -> v, 0 loc("add.py":8)
  wait_flag mte2 -> v, 0 loc("add.py":8)
  vnot %bits[16], %bits[16], mask_mode=lanes, mask=16 loc("add.py":8)
})");
  const Source source = emit_source(kernel, [](const SourceLoc& loc) { return loc.line == 7 ? "T.copy(A, \\" : ""; });
  EXPECT_EQ(source.text, R"(// Written by Jumar from `main` at add.py:1.
// Build it with --cce-auto-sync=off, since its flags are complete, and with -fwrapv.
#include "kernel_operator.h"

using namespace AscendC;

extern "C" __global__ __aicore__ void main_kernel(GM_ADDR A_gm, int32_t n) {
  KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_AIV_ONLY);
  InitSocState();
  const int32_t cid = GetBlockIdx() / 2;
  const int32_t vid = GetBlockIdx() % 2;
  GlobalTensor<float> A;
  A.SetGlobalBuffer((__gm__ float*)A_gm);
  LocalTensor<float> tile(TPosition::VECCALC, 512, 64);
  LocalTensor<int16_t> tile_as_int16 = tile.ReinterpretCast<int16_t>();

  // add.py:7: T.copy(A,
  DataCopy(tile, A[cid * 128 + vid * 64], 64);
  // add.py:8
  SetFlag<HardEvent::MTE2_V>(0);
  WaitFlag<HardEvent::MTE2_V>(0);
  Not(tile_as_int16[16], tile_as_int16[16], 16, 1, UnaryRepeatParams(1, 1, 8, 8));
}
)");
  ASSERT_EQ(source.origins.size(), 23);
  EXPECT_EQ(source.origins[17].loc.line, 7);
  EXPECT_EQ(source.origins[17].operands[1], "A");
}

TEST(Emit, NoNeedlessParenthesesOrCasts) {
  EXPECT_EQ(spelled("(%a * %b) + (%a % 4)"), "a * b + a % 4;");
  EXPECT_EQ(spelled("%a - (%b - 1)"), "a - (b - 1);");
  EXPECT_EQ(spelled("i64(%a) * 4096 + i64(%b)"), "static_cast<int64_t>(a) * 4096 + b;");
  EXPECT_EQ(spelled("min(%w, 8)"), "MinOf<int64_t>(w, 8);");
  EXPECT_EQ(spelled("%a < 1 && %b < 2 || %a == 9"), "(a < 1 && b < 2) || a == 9;");
  EXPECT_EQ(spelled("%a / %b + (%a << %b)"), "DivOrZero(a, b) + (a << (b & 31));");
  EXPECT_EQ(spelled("%c + %c"), "static_cast<uint8_t>(c + c);");
  EXPECT_EQ(spelled("%h * 0.5"), "static_cast<half>(static_cast<float>(h) * 0.5f);");
}

TEST(Emit, TaskTypeAndLaunchedBlocks) {
  const auto launch = [](int vectors, std::string_view body) {
    const auto files = emit_project(kernel_of(cat("blocks 10\nvector_cores ", vectors), body), default_chip());
    return after(files[0].text, "(KERNEL_TYPE_") + after(files[2].text, "blocks =");
  };
  EXPECT_EQ(launch(1, "on vector { barrier v }"), "AIV_ONLY); 10;");
  EXPECT_EQ(launch(2, "on vector { barrier v }"), "AIV_ONLY); 20;");
  EXPECT_EQ(launch(2, "on vector { sync_all vector_only=true }"), "MIX_AIV_1_0); 20;");
  EXPECT_EQ(launch(2, "on vector { cross_set v -> vector_pair, 0 }"), "MIX_AIC_1_2); 10;");
  EXPECT_EQ(launch(0, "on cube { barrier m }"), "AIC_ONLY); 10;");
  EXPECT_EQ(launch(0, "on cube { cross_set fix -> same_kind, 0 }"), "MIX_AIC_1_0); 10;");
  EXPECT_EQ(launch(1, "on cube { barrier m }\non vector { barrier v }"), "MIX_AIC_1_1); 10;");
  EXPECT_EQ(launch(2, "on cube { barrier m }\non vector { barrier v }"), "MIX_AIC_1_2); 10;");
}

TEST(Emit, TheLaunchHeaderNeedsOnlyStandardTypes) {
  const auto files =
      emit_project(kernel_of("symbol %n: i32\ninput %x: gm f16[%n, 8]\nscalar %stream: f16", ""), default_chip());
  EXPECT_EQ(after(files[1].text, "launch_main_kernel"),
            "(void* stream_2, uint8_t* x, uint16_t stream_bits, int32_t n);");
  EXPECT_EQ(after(files[1].text, "x: "), "input, float16[n, 8]");
  EXPECT_EQ(after(files[2].text, "const half stream = "), "BitCast<half>(stream_bits);");
}

TEST(Emit, RefusesTileIr) { EXPECT_THROW(emit_source(ir::parse("kernel @k {\n}", "k.jir")), DiagnosticError); }

}  // namespace
}  // namespace jumar::emit
