/// The part of Ops::Base that kernels use as well as host code.
#pragma once

#include <cstdint>
#include <limits>
#include <type_traits>

namespace Ops::Base {

// A zero divisor gives the dividend, and a zero alignment gives zero.
template <typename T>
constexpr std::enable_if_t<std::is_integral_v<T>, T> FloorDiv(T value, T divisor) {
  return divisor == 0 ? value : value / divisor;
}
template <typename T>
constexpr std::enable_if_t<std::is_integral_v<T>, T> CeilDiv(T value, T divisor) {
  if (divisor == 0) return value;
  const bool rounded_down = value % divisor != 0 && (value < 0) == (divisor < 0);
  return value / divisor + rounded_down;
}
template <typename T>
constexpr std::enable_if_t<std::is_integral_v<T>, T> FloorAlign(T value, T alignment) {
  return FloorDiv(value, alignment) * alignment;
}
template <typename T>
constexpr std::enable_if_t<std::is_integral_v<T>, T> CeilAlign(T value, T alignment) {
  T aligned = 0;
  return __builtin_mul_overflow(CeilDiv(value, alignment), alignment, &aligned) ? std::numeric_limits<T>::max()
                                                                                : aligned;
}

constexpr uint32_t GetUbBlockSize(const void* /*context*/ = nullptr) { return 32; }
constexpr uint32_t GetVRegSize(const void* /*context*/ = nullptr) { return 256; }

}  // namespace Ops::Base
