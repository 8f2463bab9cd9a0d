#pragma once

#include <cstdint>

namespace jumar {

/// For `value >= 0` and `step > 0`.
constexpr int64_t ceil_div(int64_t value, int64_t step) { return (value + step - 1) / step; }
constexpr int64_t round_up(int64_t value, int64_t step) { return ceil_div(value, step) * step; }
constexpr int64_t round_down(int64_t value, int64_t step) { return value / step * step; }

}  // namespace jumar
