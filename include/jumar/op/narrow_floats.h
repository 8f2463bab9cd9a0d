/// The 16-bit numbers of host code, which reads them from small inputs and attributes.
#pragma once

#include <cstdint>
#include <type_traits>

namespace Ops::Base {

uint16_t half_bits_of(float value);
float half_value_of(uint16_t bits);
uint16_t bfloat16_bits_of(float value);
float bfloat16_value_of(uint16_t bits);

struct fp16_t {
  fp16_t() = default;
  /// As with the vendor's, a `uint16_t` gives the bits, and any other number the value.
  template <typename T, typename = std::enable_if_t<std::is_arithmetic_v<T>>>
  fp16_t(T number) : val(std::is_same_v<T, uint16_t> ? static_cast<uint16_t>(number) : half_bits_of(number)) {}
  float toFloat() const { return half_value_of(val); }
  operator float() const { return toFloat(); }

  uint16_t val = 0;
};

struct bfloat16 {
  bfloat16() = default;
  template <typename T, typename = std::enable_if_t<std::is_arithmetic_v<T>>>
  bfloat16(T number) : value(bfloat16_bits_of(number)) {}
  operator float() const { return bfloat16_value_of(value); }

  uint16_t value = 0;
};

}  // namespace Ops::Base
