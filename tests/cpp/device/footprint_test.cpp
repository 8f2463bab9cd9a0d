#include <gtest/gtest.h>

#include "device/semantics/semantics.h"

namespace jumar::device {
namespace {

TEST(Footprint, ContiguousWorkIsOneSpanForEachOperand) {
  Instruction product = make_instruction(Op::Mmad);
  product.operands = {{{Mem::L0C, DType::F32}, {Mem::L0A, DType::F16}, {Mem::L0B, DType::F16}}};
  product.fields = {128, 256, 64};
  Footprint spans;
  footprint(product, spans);
  ASSERT_EQ(spans.size(), 3);
  EXPECT_EQ(spans[0].bytes, 128 * 256 * 4);
  EXPECT_EQ(spans[1].bytes, 128 * 64 * 2);
  EXPECT_EQ(spans[2].bytes, 64 * 256 * 2);
}

TEST(Footprint, CoversRunsBeyondFourGibibytes) {
  Instruction fill = make_instruction(Op::Duplicate);
  fill.operands[0] = {Mem::UB, DType::F32};
  fill.fields[vec::kMask] = 0xffffffff;
  Footprint spans;
  footprint(fill, spans);
  uint64_t end = 0;
  for (const Span& span : spans) {
    EXPECT_EQ(span.address, end);
    end = span.end();
  }
  EXPECT_EQ(end, uint64_t{4} * 0xffffffff);
}

}  // namespace
}  // namespace jumar::device
