/// The scalar unit's own calls: counting bits, and conversions that name their rounding.
#pragma once

#include <limits>

#include "jumar/vector.h"

namespace jumar::abi {

JUMAR_INLINE int64_t first_set(uint64_t bits) { return __builtin_ffsll(static_cast<int64_t>(bits)) - 1; }

/// Saturates, and gives 0 for a NaN.
JUMAR_INLINE int32_t rounded_to_int32(double value, AscendC::RoundMode mode) {
  using AscendC::RoundMode;
  const double whole = mode == RoundMode::CAST_FLOOR   ? __builtin_floor(value)
                       : mode == RoundMode::CAST_CEIL  ? __builtin_ceil(value)
                       : mode == RoundMode::CAST_ROUND ? __builtin_round(value)
                       : mode == RoundMode::CAST_TRUNC ? __builtin_trunc(value)
                                                       : __builtin_rint(value);
  if (whole != whole) return 0;
  return whole >= INT32_MAX ? INT32_MAX : whole <= INT32_MIN ? INT32_MIN : static_cast<int32_t>(whole);
}

/// Towards zero, with the last bit set if anything was lost.
JUMAR_INLINE half rounded_to_odd(float value) {
  const auto nearest = static_cast<half>(value);
  if (nearest == value || value != value) return nearest;
  return from_bits<half>((bits_of(nearest) - (__builtin_fabsf(nearest) > __builtin_fabsf(value))) | 1);
}

}  // namespace jumar::abi

namespace AscendC {

template <int countValue>
JUMAR_INLINE int64_t GetBitCount(uint64_t valueIn) {
  return __builtin_popcountll(countValue != 0 ? valueIn : ~valueIn);
}
/// The lowest bit that equals `countValue`, or -1.
template <int countValue>
JUMAR_INLINE int64_t GetSFFValue(uint64_t valueIn) {
  return abi::first_set(countValue != 0 ? valueIn : ~valueIn);
}
JUMAR_INLINE int64_t CountLeadingZero(uint64_t valueIn) { return valueIn == 0 ? 64 : __builtin_clzll(valueIn); }
JUMAR_INLINE int64_t CountBitsCntSameAsSignBit(int64_t valueIn) {
  return valueIn == 0 || valueIn == -1 ? -1 : __builtin_clrsbll(valueIn);
}

template <typename T, typename U, RoundMode roundMode>
JUMAR_INLINE U Cast(T valueIn) {
  static_assert(std::is_same_v<U, int32_t> || (std::is_same_v<U, half> && roundMode == RoundMode::CAST_ODD),
                "the scalar unit converts a float to int32_t, or to half with CAST_ODD");
  if constexpr (std::is_same_v<U, half>) {
    return abi::rounded_to_odd(valueIn);
  } else {
    return abi::rounded_to_int32(valueIn, roundMode);
  }
}
JUMAR_SCALAR bfloat16_t Cast(const float& value) { return value; }
JUMAR_SCALAR float Cast(const bfloat16_t& value) { return value; }

template <typename T>
JUMAR_INLINE uint64_t GetScalarBitcodeValue(T value) {
  return abi::bits_of(value);
}

template <typename T, typename U>
JUMAR_INLINE constexpr U GetScalarBitcodeValue(T value) {
  return abi::from_bits<U>(abi::bits_of(value));
}

/// Each limit comes as a scalar, or fills a tensor.
template <typename T>
struct NumericLimits {
#define JUMAR_LIMIT(name, integer, half_bits, float_bits)                                           \
  JUMAR_INLINE static constexpr T name() {                                                          \
    if constexpr (std::is_integral_v<T>) {                                                          \
      return std::numeric_limits<T>::integer();                                                     \
    } else {                                                                                        \
      return __builtin_bit_cast(T, static_cast<Bits>(sizeof(T) == 2 ? (half_bits) : (float_bits))); \
    }                                                                                               \
  }                                                                                                 \
  JUMAR_CALL static void name(const LocalTensor<T>& dst, uint32_t count) {                          \
    abi::issue_counted(JUMAR_SITE, jumar::Op::Duplicate, {dst}, count, abi::bits_of(name()));       \
  }
  static_assert(std::is_integral_v<T> || SupportType<T, half, float>(), "only integers, half and float have limits");
  using Bits = std::conditional_t<sizeof(T) == 2, uint16_t, uint32_t>;
  JUMAR_LIMIT(Max, max, 0x7bff, 0x7f7fffff)
  JUMAR_LIMIT(Lowest, lowest, 0xfbff, 0xff7fffff)
  JUMAR_LIMIT(Min, min, 0x0400, 0x00800000)
  JUMAR_LIMIT(Infinity, infinity, 0x7c00, F32_INF)
  JUMAR_LIMIT(NegativeInfinity, infinity, 0xfc00, F32_NEG_INF)
  JUMAR_LIMIT(QuietNaN, quiet_NaN, 0x7e00, F32_NAN)
  JUMAR_LIMIT(SignalingNaN, signaling_NaN, 0x7d00, 0x7fa00000)
  JUMAR_LIMIT(DeNormMin, denorm_min, 1, 1)
#undef JUMAR_LIMIT
};

// Their older names.
template <int countValue>
JUMAR_INLINE int64_t ScalarGetCountOfValue(uint64_t valueIn) {
  return GetBitCount<countValue>(valueIn);
}
template <int countValue>
JUMAR_INLINE int64_t ScalarGetSFFValue(uint64_t valueIn) {
  return GetSFFValue<countValue>(valueIn);
}
JUMAR_INLINE int64_t ScalarCountLeadingZero(uint64_t valueIn) { return CountLeadingZero(valueIn); }
template <typename T, typename U, RoundMode roundMode>
JUMAR_INLINE U ScalarCast(T valueIn) {
  return Cast<T, U, roundMode>(valueIn);
}

}  // namespace AscendC
