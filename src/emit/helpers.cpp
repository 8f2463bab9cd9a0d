#include "emit/helpers.h"

#include "support/text.h"

namespace jumar::emit {
namespace {

struct Definition {
  std::string_view name;
  std::string_view text;  ///< `@` stands for the qualifiers.
};

// The chip's scalar unit has no double, and converts only signed integers to and from float.
constexpr Definition kDefinitions[] = {
    {"BitCast", R"(template <typename To, typename From>
@ To BitCast(From value) {
  union {
    From from;
    To to;
  } both = {value};
  return both.to;
})"},
    {"MinOf", R"(template <typename T>
@ T MinOf(T a, T b) { return a < b || a != a ? a : b; }  // a NaN wins)"},
    {"MaxOf", R"(template <typename T>
@ T MaxOf(T a, T b) { return a > b || a != a ? a : b; }  // a NaN wins)"},
    {"AbsOf", R"(template <typename T>
@ T AbsOf(T a) { return a > 0 ? a : -a; }
@ float AbsOf(float a) { return BitCast<float>(BitCast<uint32_t>(a) & 0x7fffffffU); })"},
    {"DivOrZero", R"(template <typename T>
@ T DivOrZero(T a, T b) { return b == 0 ? 0 : b < 0 && b + 1 == 0 ? -a : a / b; })"},
    {"ModOrZero", R"(template <typename T>
@ T ModOrZero(T a, T b) { return b == 0 || (b < 0 && b + 1 == 0) ? 0 : a % b; })"},
    {"SaturateTo", R"(// Rounds towards zero, stops at the ends of T's range, and gives 0 for a NaN.
template <typename T>
@ T SaturateTo(float value) {
  constexpr bool kSigned = static_cast<T>(-1) < 0;
  constexpr T kHighest = static_cast<T>(~uint64_t{0} >> (64 - 8 * sizeof(T) + kSigned));
  constexpr float kLimit = 2.0f * (kHighest / 2 + 1);
  if (value != value) return 0;
  if (value >= kLimit) return kHighest;
  if (value <= (kSigned ? -kLimit : 0.0f)) return static_cast<T>(~kHighest);
  if (value >= 0x1p63f) return static_cast<T>(static_cast<uint64_t>(static_cast<int64_t>(value / 2)) * 2);
  return static_cast<T>(static_cast<int64_t>(value));
})"},
    {"UnsignedToFloat", R"(@ float UnsignedToFloat(uint64_t value) {
  if (value >> 63 == 0) return static_cast<float>(static_cast<int64_t>(value));
  return 2.0f * static_cast<float>(static_cast<int64_t>((value >> 1) | (value & 1)));
})"},
};

}  // namespace

std::string_view name_of(Helper helper) { return kDefinitions[static_cast<int>(helper)].name; }

std::string define(Helpers helpers, std::string_view qualifiers) {
  if (helpers.contains(Helper::AbsOf)) helpers.insert(Helper::BitCast);
  std::string out;
  for (const Helper helper : helpers) {
    for (const char c : kDefinitions[static_cast<int>(helper)].text) {
      if (c == '@') {
        out += qualifiers;
      } else {
        out += c;
      }
    }
    out += "\n\n";
  }
  return out;
}

}  // namespace jumar::emit
