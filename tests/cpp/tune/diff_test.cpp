// Large and repetitive diffs. tests/python/test_rewrites.py has the format's rules.
#include "tune/diff.h"

#include <gtest/gtest.h>

#include "support/repeated.h"

namespace jumar::tune {
namespace {

/// The file as changed, or why the diff is refused.
std::string outcome(const std::string& file, std::string_view diff) {
  try {
    return apply_diff({{"a.h", file}}, diff).at("a.h");
  } catch (const BadDiff& error) {
    return error.what();
  }
}

std::string block(const std::string& old_text, const std::string& new_text, const std::string& path = "a.h") {
  return "<<<< " + path + '\n' + old_text + "\n====\n" + new_text + "\n>>>>\n";
}

TEST(Diff, MatchesWholeLinesLoosely) {
  EXPECT_EQ(outcome("xa  b\r\n\ta  b\r\n\r\nc \r\nd", block("a b\nc", "e\nf")), "xa  b\r\ne\r\nf\r\nd");
}

TEST(Diff, SearchesRepetitiveTextInLinearTime) {
  const std::string lines = repeated("a\n", 100'000);
  EXPECT_EQ(outcome(lines + lines + " b", block(lines + "b", "c")), lines + "c");
  EXPECT_EQ(outcome(lines + lines, block(lines + "a", "c")),
            "the block at line 1 of the diff matches 20 or more places in a.h: quote more lines");
  EXPECT_EQ(outcome("a", block("a", "b", repeated("./", 1'000'000) + "a.h")), "b");
}

TEST(Diff, IsRefusedBeyondItsLimits) {
  EXPECT_EQ(outcome("a", repeated(block("a", "a"), kMaxDiffBlocks)), "a");
  EXPECT_EQ(outcome("a", repeated(block("a", "a"), kMaxDiffBlocks + 1)),
            "the diff has more than 256 blocks: join those that are close together");
  EXPECT_EQ(outcome("a", block("a", std::string(kMaxDiffBytes, 'b'))),
            "the diff is longer than 4 MiB: quote only the lines that change");
}

}  // namespace
}  // namespace jumar::tune
