/// Casts between dtypes of up to 32 bits.
#pragma once

#include "device/semantics/simd/vectors.h"

namespace jumar::device::simd {
namespace {

/// To a whole number. A zero comes out positive, as on the chip.
inline Floats round_to_whole(Floats x, Rounding rounding) {
  const Floats size = magnitude(x);
  const Floats nearest = size < 0x1p23F ? (size + 0x1p23F) - 0x1p23F : size;
  const Floats down = nearest > size ? nearest - 1.0F : nearest;
  const Floats up = nearest < size ? nearest + 1.0F : nearest;
  Floats whole = nearest;
  if (rounding == Rounding::Floor) whole = x < 0.0F ? up : down;
  if (rounding == Rounding::Ceil) whole = x < 0.0F ? down : up;
  if (rounding == Rounding::Round) whole = size - down >= 0.5F ? up : down;
  if (rounding == Rounding::Trunc) whole = down;
  return with_sign_of(whole, x) + 0.0F;
}

/// To a 16-bit float in any rounding, by choosing between the two neighbours that the nearest one shows.
template <typename Format>
inline Shorts round_to_short(Floats x, Rounding rounding) {
  if (rounding <= Rounding::Rint) return Format::narrow(x);
  const auto value_of = [](Ints bits) { return magnitude(Format::widen(__builtin_convertvector(bits, Shorts))); };
  const Floats size = magnitude(x);
  const Ints nearest = __builtin_convertvector(Format::narrow(x), Ints);
  const Ints down = value_of(nearest) > size ? nearest - 1 : nearest;
  const Ints up = value_of(down) < size ? down + 1 : down;
  Ints bits = down;
  if (rounding == Rounding::Floor) bits = x < 0.0F ? up : down;
  if (rounding == Rounding::Ceil) bits = x < 0.0F ? down : up;
  if (rounding == Rounding::Round) bits = size - value_of(down) == value_of(up) - size ? up : nearest;
  if (rounding == Rounding::Odd) bits = (down & 1) != 0 ? down : up;
  return __builtin_convertvector(bits, Shorts);
}

/// A NaN gives 0.
inline Ints saturate_to_int(Floats whole) {
  const Ints inside = __builtin_convertvector(magnitude(whole) < 0x1p31F ? whole : Floats{}, Ints);
  return whole >= 0x1p31F ? Ints{} + INT32_MAX : whole <= -0x1p31F ? Ints{} + INT32_MIN : inside;
}

template <typename T>
inline Vector<T, kLanes> saturate(Ints value) {
  if constexpr (sizeof(T) < 4) {
    constexpr int32_t kHighest = (1 << (8 * sizeof(T) - std::is_signed_v<T>)) - 1;
    constexpr int32_t kLowest = std::is_signed_v<T> ? -kHighest - 1 : 0;
    value = value > kHighest ? Ints{} + kHighest : value < kLowest ? Ints{} + kLowest : value;
  }
  return __builtin_convertvector(value, Vector<T, kLanes>);
}

template <typename From, typename To>
inline Vector<typename To::Element, kLanes> converted(typename From::Value value, Rounding rounding, float scale) {
  if constexpr (!kIsFloat<To> && kIsFloat<From>) {
    return saturate<typename To::Element>(saturate_to_int(round_to_whole(value, rounding)));
  } else if constexpr (!kIsFloat<To>) {
    return saturate<typename To::Element>(value);
  } else if constexpr (std::is_same_v<From, To>) {
    return To::narrow(round_to_whole(value, rounding));
  } else if constexpr (std::is_same_v<To, Single>) {
    return To::narrow(__builtin_convertvector(value, Floats));
  } else if constexpr (std::is_same_v<From, Integer<int32_t>>) {
    return To::narrow(__builtin_convertvector(value, Floats) * scale);
  } else {
    return round_to_short<To>(__builtin_convertvector(value, Floats), kSize<From> == 1 ? Rounding::None : rounding);
  }
}

template <typename From, typename To>
[[gnu::flatten]] void convert_rows(const Rows& job) {
  Rows rows = job;
  for (; rows.count > 0; --rows.count, rows.dst += rows.dst_step, rows.a += rows.a_step) {
    for_each_vector(rows.length, [&](int64_t i, int64_t lanes) {
      const auto value = load<From>(rows.a + i * kSize<From>, lanes);
      store_bytes(rows.dst + i * kSize<To>, converted<From, To>(value, rows.rounding, rows.scale), lanes * kSize<To>);
    });
  }
}

inline RowsKernel convert_kernel(DType from, DType to) {
  using enum DType;
  using Int8 = Integer<int8_t>;
  using UInt8 = Integer<uint8_t>;
  using Int16 = Integer<int16_t>;
  using Int32 = Integer<int32_t>;
  struct Pair {
    DType from, to;
    RowsKernel kernel;
  };
  static constexpr Pair kPairs[] = {
      {F32, F16, convert_rows<Single, Half>},   {F16, F32, convert_rows<Half, Single>},
      {F32, BF16, convert_rows<Single, Brain>}, {BF16, F32, convert_rows<Brain, Single>},
      {F32, I32, convert_rows<Single, Int32>},  {I32, F32, convert_rows<Int32, Single>},
      {F32, I16, convert_rows<Single, Int16>},  {I16, F32, convert_rows<Int16, Single>},
      {F16, I8, convert_rows<Half, Int8>},      {I8, F16, convert_rows<Int8, Half>},
      {F16, U8, convert_rows<Half, UInt8>},     {U8, F16, convert_rows<UInt8, Half>},
      {F16, I16, convert_rows<Half, Int16>},    {I16, F16, convert_rows<Int16, Half>},
      {F16, I32, convert_rows<Half, Int32>},    {I32, F16, convert_rows<Int32, Half>},
      {F32, F32, convert_rows<Single, Single>}, {BF16, I32, convert_rows<Brain, Int32>},
      {I32, I16, convert_rows<Int32, Int16>},
  };
  for (const Pair& pair : kPairs) {
    if (pair.from == from && pair.to == to) return pair.kernel;
  }
  return nullptr;
}

}  // namespace
}  // namespace jumar::device::simd
