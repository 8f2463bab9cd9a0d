#include <gtest/gtest.h>

#include <cctype>
#include <cmath>

#include "isa/chip.h"
#include "support/characters.h"
#include "support/diagnostic.h"
#include "support/float16.h"
#include "support/text.h"

namespace jumar {
namespace {

TEST(Float16, EveryValueSurvivesTheRoundTrip) {
  for (uint32_t bits = 0; bits <= 0xffff; ++bits) {
    const auto half = static_cast<uint16_t>(bits);
    if (!std::isnan(f16_to_float(half))) ASSERT_EQ(float_to_f16(f16_to_float(half)), half);
    if (!std::isnan(bf16_to_float(half))) ASSERT_EQ(float_to_bf16(bf16_to_float(half)), half);
  }
}

TEST(Float16, MidpointsGoToTheEvenNeighbour) {
  for (uint16_t low = 0; low < 0x7bff; ++low) {
    const float midpoint = (f16_to_float(low) + f16_to_float(low + 1)) / 2;
    ASSERT_EQ(float_to_f16(midpoint), low + (low & 1));
  }
  EXPECT_EQ(float_to_f16(65520), 0x7c00);
  EXPECT_EQ(float_to_f16(65519), 0x7bff);
}

TEST(Text, GroupsDigits) {
  EXPECT_EQ(with_commas(196608), "196,608");
  EXPECT_EQ(with_commas(-100), "-100");
  EXPECT_EQ(plural(1000, "byte"), "1,000 bytes");
}

TEST(Characters, AreThoseOfTheCLocale) {
  for (int byte = 0; byte < 256; ++byte) {
    const auto c = static_cast<char>(byte);
    EXPECT_EQ(is_alphanumeric(c), std::isalnum(byte) != 0) << byte;
    EXPECT_EQ(is_space(c), std::isspace(byte) != 0) << byte;
    EXPECT_EQ(lowercase({&c, 1})[0], static_cast<char>(std::tolower(byte))) << byte;
  }
}

TEST(Diagnostic, ShowsBothPlaces) {
  const Diagnostic race{.code = Code::Race,
                        .message = "`x` is refilled too early",
                        .labels = {{{"k.py", 9, 3, 10}, "writes"}, {{"k.py", 12, 3, 0}, "reads"}},
                        .notes = {"two\nlines"},
                        .help = "add a flag"};
  EXPECT_EQ(render(race, {"  copy(x)  # in\n", "  exp(x)\n"}), R"(error[race]: `x` is refilled too early
  --> k.py:9:3
 9 |   copy(x)  # in
   |   ^^^^^^^ writes
12 |   exp(x)
   |   ------ reads
note: two
      lines
help: add a flag
)");
}

TEST(Chip, IsFoundByAnySpelling) {
  EXPECT_EQ(find_chip("Ascend910b4").cube_cores, 20);
  EXPECT_EQ(find_chip("a3").family, "A3");
  EXPECT_EQ(default_chip().capacity(Mem::UB), 196608);
  EXPECT_THROW(find_chip("950"), DiagnosticError);
}

}  // namespace
}  // namespace jumar
