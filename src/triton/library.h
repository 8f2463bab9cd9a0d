/// The functions of Triton's library that no instruction computes, in terms of the operations of operations.h.
#pragma once

#include <array>
#include <optional>
#include <string_view>

#include "triton/trace.h"

namespace jumar::triton {

// `tl.math` and `libdevice`: maths.cpp.

/// A function of floats, by its name in `libdevice`. It works in float32, and rounds once.
Value call_maths(Trace& trace, std::string_view name, const Values& arguments);

// Random numbers: random.cpp.

/// The upper half of the product of two 32-bit integers.
Value multiply_high(Trace& trace, const Value& a, const Value& b);
/// Four uint32 for each offset: Philox 4x32 (Salmon and others, 2011), keyed by the seed and counted by the offset.
std::array<Value, 4> random_words(Trace& trace, const Value& seed, const Value& offset, int rounds);
/// In [0, 1).
Value uniform_from(Trace& trace, const Value& word);
Value normal_from(Trace& trace, const Value& first_word, const Value& second_word);

// Loops over a block: sorting.cpp.

Value sort(Trace& trace, const Value& block, int axis, bool descending);
/// How many of the elements that `mask` keeps equal each of 0 to `bins - 1`.
Value histogram(Trace& trace, const Value& block, int64_t bins, const std::optional<Value>& mask);

}  // namespace jumar::triton
