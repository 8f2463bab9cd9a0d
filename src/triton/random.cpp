#include <numbers>

#include "support/text.h"
#include "triton/formula.h"
#include "triton/library.h"

namespace jumar::triton {

using enum DType;

namespace {

constexpr uint32_t kMultipliers[] = {0xD2511F53, 0xCD9E8D57};
constexpr uint32_t kKeySteps[] = {0x9E3779B9, 0xBB67AE85};

Formula high_half(const Formula& a, const Formula& b, DType dtype = U32) {
  return as(dtype, as(U64, as(U32, a)) * as(U64, as(U32, b)) >> 32);
}

}  // namespace

Value multiply_high(Trace& trace, const Value& a, const Value& b) {
  const DType dtype = (a.is_literal ? b : a).dtype();
  if (dtype != I32 && dtype != U32)
    refuse(Code::UnsupportedDtype, cat("Expected dtype int32/uint32, but got ", dtype),
           "convert with `.to(tl.uint32)`");
  return compute(trace, high_half(a, b, dtype));
}

std::array<Value, 4> random_words(Trace& trace, const Value& seed, const Value& offset, int rounds) {
  const auto now = [&](const Formula& formula) { return compute(trace, formula); };
  const Value key = now(as(U64, seed));
  std::array keys = {now(as(U32, key)), now(as(U32, key >> 32))};
  const Value low = now(as(U32, offset));
  const Value zero = now(low * 0);
  std::array words = {low, size_of(offset.dtype()) > 4 ? now(as(U32, offset >> 32)) : zero, zero, zero};
  for (int round = 0; round < rounds; ++round) {
    const auto [a, b, c, d] = words;
    words = {now(high_half(c, kMultipliers[1]) ^ b ^ keys[0]), now(c * kMultipliers[1]),
             now(high_half(a, kMultipliers[0]) ^ d ^ keys[1]), now(a * kMultipliers[0])};
    keys = {now(keys[0] + kKeySteps[0]), now(keys[1] + kKeySteps[1])};
  }
  return words;
}

Value uniform_from(Trace& trace, const Value& word) {
  const Value bits = compute(trace, bits_as(I32, word));
  return compute(trace, (bits ^ (bits >> 31)) * ((1 - 0x1p-24) / 0x1p31));
}

/// The transform of Box and Muller.
Value normal_from(Trace& trace, const Value& first_word, const Value& second_word) {
  const Value first = uniform_from(trace, first_word);
  const Value second = uniform_from(trace, second_word);
  const Formula radius = applied("sqrt", -2 * applied("log", applied("max", first, 1e-7)));
  return compute(trace, radius * applied("cos", 2 * std::numbers::pi * second));
}

}  // namespace jumar::triton
