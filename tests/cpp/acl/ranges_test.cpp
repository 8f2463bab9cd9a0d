#include "acl/ranges.h"

#include <gtest/gtest.h>

#include <random>

namespace jumar::acl {
namespace {

ByteRanges ranges_of(uint32_t bits) {
  ByteRanges ranges;
  for (uint64_t at = 0; at < 32; ++at) {
    if ((bits >> at & 1) == 0) continue;
    if (ranges.empty() || ranges.back().end != at) ranges.push_back({at, at});
    ++ranges.back().end;
  }
  return ranges;
}

TEST(Ranges, AgreeWithBitwiseOperations) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed)
  for (int round = 0; round < 1000; ++round) {
    const uint32_t a = round % 7 == 0 ? 0 : random();
    const uint32_t b = round % 5 == 0 ? 0 : random();
    EXPECT_EQ(united(ranges_of(a), ranges_of(b)), ranges_of(a | b));
    EXPECT_EQ(intersection(ranges_of(a), ranges_of(b)), ranges_of(a & b));
    EXPECT_EQ(without(ranges_of(a), ranges_of(b)), ranges_of(a & ~b));
  }
}

}  // namespace
}  // namespace jumar::acl
