#include "hazards/history.h"

#include <gtest/gtest.h>

#include <random>

namespace jumar::hazards {
namespace {

using device::Span;

Span random_span(std::mt19937_64& random, uint64_t range) {
  const auto bytes = static_cast<uint32_t>(1 + random() % 6);
  return {.address = random() % range,
          .stride = 7 + random() % 3,
          .bytes = bytes,
          .count = static_cast<uint32_t>(1 + random() % 5)};
}

std::vector<uint64_t> bytes_of(const Span& span) {
  std::vector<uint64_t> bytes(uint64_t{span.count} * span.bytes);
  for (uint64_t i = 0; i < bytes.size(); ++i) bytes[i] = span.address + i / span.bytes * span.stride + i % span.bytes;
  return bytes;
}

TEST(History, OverlapIsExactToTheByte) {
  std::mt19937_64 random(1);  // NOLINT(bugprone-random-generator-seed)
  for (int trial = 0; trial < 20000; ++trial) {
    const Span a = random_span(random, 40), b = random_span(random, 40);
    const std::vector<uint64_t> of_a = bytes_of(a), of_b = bytes_of(b);
    std::vector<uint64_t> expected, found;
    std::set_intersection(of_a.begin(), of_a.end(), of_b.begin(), of_b.end(), std::back_inserter(expected));
    for (const auto [begin, end] : shared_bytes(a, b)) {
      for (uint64_t byte = begin; byte < end; ++byte) found.push_back(byte);
    }
    ASSERT_EQ(found, expected);
    ASSERT_EQ(overlap(a, b), !expected.empty());
  }
}

TEST(History, FindsTheNewestConflictThroughFoldingAndCompaction) {
  std::mt19937_64 random(2);  // NOLINT(bugprone-random-generator-seed)
  for (const uint64_t range : {30, 3000, 100000}) {
    History history;
    std::vector<Time> newest(range + 64);
    for (Time time = 1; time < 6000; ++time) {
      const Span query = random_span(random, range), added = random_span(random, range);
      const Time after = random() % 2 == 0 ? 0 : random() % time;
      Time expected = 0;
      for (const uint64_t byte : bytes_of(query)) expected = std::max(expected, newest[byte]);
      const Touch* found = history.newest_conflict(query, after);
      ASSERT_EQ(found != nullptr ? found->time : 0, expected > after ? expected : 0);
      history.add(added).time = time;
      for (const uint64_t byte : bytes_of(added)) newest[byte] = time;
    }
  }
}

TEST(History, DoesNotGrowWithTheTripsOfALoop) {
  History history;
  for (Time time = 1; time < 10000; ++time) history.add(Span{256 * (time % 4), 0, 256}).time = time;
  EXPECT_LT(history.touches().size(), 200);
}

}  // namespace
}  // namespace jumar::hazards
