#include "device/bitmap.h"

#include <gtest/gtest.h>

#include <random>
#include <thread>
#include <vector>

namespace jumar::device {
namespace {

TEST(Bitmap, AgreesWithOneBoolForEachBit) {
  constexpr uint64_t kBits = 4096;
  for (unsigned seed = 0; seed < 60; ++seed) {
    std::mt19937 random(seed);
    const auto range = [&] {
      const uint64_t unit = uint64_t{1} << random() % 10;
      const uint64_t begin = random() % (kBits / unit) * unit;
      return std::pair(begin, std::min(kBits, begin + random() % 5 * unit));
    };
    Bitmap bitmap(kBits);
    std::vector<char> expected(kBits);
    for (int step = 0; step < 40; ++step) {
      const auto [first, last] = range();
      bitmap.set(first, last);
      std::fill_n(expected.begin() + first, last - first, 1);

      const auto [begin, end] = range();
      const std::vector<char> part(expected.begin() + begin, expected.begin() + end);
      const auto count = std::count(part.begin(), part.end(), 1);
      ASSERT_EQ(bitmap.any(begin, end), count > 0);
      ASSERT_EQ(bitmap.all(begin, end), count == std::ssize(part));
      std::vector<char> seen(part.size(), 1);
      bitmap.for_each_gap(begin, end, [&, offset = begin](uint64_t from, uint64_t to) {
        std::fill_n(seen.begin() + (from - offset), to - from, 0);
      });
      ASSERT_EQ(seen, part);
    }
  }
}

TEST(Bitmap, ThreadsThatShareWordsLoseNoBit) {
  constexpr uint64_t kBits = 60'000;
  Bitmap bitmap(kBits);
  const auto set_every_other_three = [&](uint64_t first) {
    for (uint64_t at = first; at < kBits; at += 6) bitmap.set(at, at + 3);
  };
  std::thread other(set_every_other_three, 3);
  set_every_other_three(0);
  other.join();
  EXPECT_TRUE(bitmap.all(0, kBits));
}

}  // namespace
}  // namespace jumar::device
