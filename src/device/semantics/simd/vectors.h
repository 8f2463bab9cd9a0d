/// Vectors of 32-bit lanes, as wide as this level allows, and how each dtype goes in and out of them.
#pragma once

#include <type_traits>

#if defined(__AVX2__)
#include <immintrin.h>
#elif defined(__SSE2__)
#include <emmintrin.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#endif

#include "device/semantics/simd/kernels.h"
#include "device/semantics/simd/transpose.h"
#include "isa/machine.h"

namespace jumar::device::simd {
namespace {

#if defined(__AVX512F__)
inline constexpr int kLanes = 16;
#elif defined(__AVX2__)
inline constexpr int kLanes = 8;
#else
inline constexpr int kLanes = 4;
#endif

using Floats = Vector<float, kLanes>;
using Ints = Vector<int32_t, kLanes>;
using Words = Vector<uint32_t, kLanes>;
using Shorts = Vector<uint16_t, kLanes>;
using LaneIndices = std::make_integer_sequence<int, kLanes>;

inline constexpr uint32_t kSignBit = 0x80000000;
inline constexpr float kInfinity = __builtin_inff();
inline constexpr float kNan = __builtin_nanf("");

inline Words bits_of(Floats x) { return reinterpret_cast<Words>(x); }
inline Floats from_bits(Words bits) { return reinterpret_cast<Floats>(bits); }
inline Floats splat(float value) { return value - Floats{}; }
inline Floats magnitude(Floats x) { return from_bits(bits_of(x) & ~kSignBit); }
inline Floats with_sign_of(Floats x, Floats sign) { return from_bits(bits_of(x) | (bits_of(sign) & kSignBit)); }
inline Ints is_nan(Floats x) { return x != x; }  // NOLINT(misc-redundant-expression)
/// Which of two NaNs survives depends on the host and on the order of operands, so every result has the same one.
inline Floats canonical(Floats x) { return is_nan(x) ? splat(kNan) : x; }

inline Floats square_root(Floats x) {
#if defined(__AVX512F__)
  return _mm512_maskz_sqrt_ps(0xffff, x);
#elif defined(__AVX2__)
  return _mm256_sqrt_ps(x);
#elif defined(__SSE2__)
  return _mm_sqrt_ps(x);
#else
  for (int i = 0; i < kLanes; ++i) x[i] = __builtin_sqrtf(x[i]);
  return x;
#endif
}

/// `a * b + c`, rounded once. Where the product is exact, a host without the instruction need not imitate it.
template <bool kExactProduct>
inline Floats fused_multiply_add(Floats a, Floats b, Floats c) {
#if defined(__AVX512F__)
  return _mm512_fmadd_ps(a, b, c);
#elif defined(__AVX2__)
  return _mm256_fmadd_ps(a, b, c);
#elif defined(__aarch64__)
  return vfmaq_f32(c, a, b);
#else
  if constexpr (kExactProduct) return a * b + c;
  for (int i = 0; i < kLanes; ++i) c[i] = __builtin_fmaf(a[i], b[i], c[i]);
  return c;
#endif
}

/// A bit for each lane of a comparison's result.
inline uint32_t lane_bits(Ints truth) {
#if defined(__AVX512F__)
  return _mm512_movepi32_mask(reinterpret_cast<__m512i>(truth));
#elif defined(__AVX2__)
  return _mm256_movemask_ps(reinterpret_cast<__m256>(truth));
#else
  return (truth[0] & 1) | (truth[1] & 2) | (truth[2] & 4) | (truth[3] & 8);
#endif
}

/// False if any lane is a NaN.
inline bool all_below(Floats x, float limit) {
#if defined(__AVX512F__)
  return _mm512_cmp_ps_mask(x, splat(limit), _CMP_NLT_UQ) == 0;
#else
  return lane_bits(x < limit) == (1U << kLanes) - 1;
#endif
}

/// The first `bytes` bytes of a vector, touching no others. One block is repeated to fill it; otherwise its other lanes
/// are of no interest.
template <typename V>
inline V load_bytes(const std::byte* at, int64_t bytes) {
  V vector{};
  if (bytes == sizeof(V)) [[likely]] {
    __builtin_memcpy(&vector, at, sizeof(V));
    return vector;
  }
#if defined(__AVX512F__)
  // One block is common, and unlike a masked access it does not wait for the store to the block before it.
  if constexpr (sizeof(V) == 2 * kBlockBytes) {
    if (bytes == kBlockBytes)
      return reinterpret_cast<V>(_mm512_maskz_broadcast_i32x8(0xffff, load_bytes<__m256i>(at, bytes)));
  }
  const __m512i part = _mm512_maskz_loadu_epi8((uint64_t{1} << bytes) - 1, at);
#else
  V part{};
  __builtin_memcpy(&part, at, bytes);
#endif
  __builtin_memcpy(&vector, &part, sizeof(V));
  return vector;
}

template <typename V>
inline void store_bytes(std::byte* at, V vector, int64_t bytes) {
  if (bytes == sizeof(V)) [[likely]] {
    __builtin_memcpy(at, &vector, sizeof(V));
    return;
  }
#if defined(__AVX512F__)
  if constexpr (sizeof(V) == 2 * kBlockBytes) {
    if (bytes == kBlockBytes)
      return store_bytes(at, _mm512_maskz_extracti32x8_epi32(0xff, reinterpret_cast<__m512i>(vector), 0), bytes);
  }
  const uint64_t mask = (uint64_t{1} << bytes) - 1;
  if constexpr (sizeof(V) == 64) _mm512_mask_storeu_epi8(at, mask, reinterpret_cast<__m512i>(vector));
  if constexpr (sizeof(V) == 32) _mm256_mask_storeu_epi8(at, mask, reinterpret_cast<__m256i>(vector));
  if constexpr (sizeof(V) == 16) _mm_mask_storeu_epi8(at, mask, reinterpret_cast<__m128i>(vector));
#else
  const V part = vector;
  __builtin_memcpy(at, &part, bytes);
#endif
}

// Formats. Each has the `Element` in memory, the `Value` that arithmetic works on, and the two ways between them.

template <typename T>
struct Integer {
  using Element = T;
  using Value = std::conditional_t<std::is_signed_v<T>, Ints, Words>;
  static Value widen(Vector<T, kLanes> raw) { return __builtin_convertvector(raw, Value); }
  static Vector<T, kLanes> narrow(Value value) { return __builtin_convertvector(value, Vector<T, kLanes>); }
};

struct Single {
  using Element = float;
  using Value = Floats;
  static Floats widen(Floats raw) { return raw; }
  static Floats narrow(Floats value) { return canonical(value); }
};

struct Brain {
  using Element = uint16_t;
  using Value = Floats;
  static Floats widen(Shorts raw) { return from_bits(__builtin_convertvector(raw, Words) << 16); }
  static Shorts narrow(Floats value) {
    const Words bits = bits_of(canonical(value));
    return __builtin_convertvector((bits + 0x7fff + (bits >> 16 & 1)) >> 16, Shorts);
  }
};

struct Half {
  using Element = uint16_t;
  using Value = Floats;

  static Floats widen(Shorts raw) {
#if defined(__AVX512F__)
    return _mm512_maskz_cvtph_ps(0xffff, reinterpret_cast<__m256i>(raw));
#elif defined(__AVX2__)
    return _mm256_cvtph_ps(reinterpret_cast<__m128i>(raw));
#elif defined(__aarch64__)
    return vcvt_f32_f16(vreinterpret_f16_u16(raw));
#else
    const Ints bits = __builtin_convertvector(raw, Ints);
    const Ints size = bits & 0x7fff;
    const Ints normal = (size << 13) + (size >= 0x7c00 ? (255 - 31) << 23 : (127 - 15) << 23);
    const Floats value =
        size < 0x400 ? __builtin_convertvector(size, Floats) * 0x1p-24F : reinterpret_cast<Floats>(normal);
    return with_sign_of(value, from_bits(reinterpret_cast<Words>(bits) << 16));
#endif
  }

  static Shorts narrow(Floats value) {
    value = canonical(value);
#if defined(__AVX512F__)
    return reinterpret_cast<Shorts>(_mm512_maskz_cvtps_ph(0xffff, value, _MM_FROUND_TO_NEAREST_INT));
#elif defined(__AVX2__)
    return reinterpret_cast<Shorts>(_mm256_cvtps_ph(value, _MM_FROUND_TO_NEAREST_INT));
#elif defined(__aarch64__)
    return vreinterpret_u16_f16(vcvt_f16_f32(value));
#else
    const Floats size = magnitude(value);
    const Words rebiased = bits_of(size) - ((127 - 15) << 23);
    Words bits = (rebiased + 0xfff + (rebiased >> 13 & 1)) >> 13;
    bits = size < 0x1p-14F ? bits_of(size + 0.5F) & 0x7ff : bits;
    bits = size >= 0x1p16F ? Words{} + 0x7c00 : bits;
    bits = is_nan(size) ? Words{} + 0x7e00 : bits;
    return __builtin_convertvector(bits | (bits_of(value) >> 16 & 0x8000), Shorts);
#endif
  }
};

template <typename Format>
inline constexpr int64_t kSize = sizeof(typename Format::Element);
template <typename Format>
inline constexpr bool kIsFloat = std::is_same_v<typename Format::Value, Floats>;

template <typename Format>
inline typename Format::Value load(const std::byte* at, int64_t lanes = kLanes) {
  return Format::widen(load_bytes<Vector<typename Format::Element, kLanes>>(at, lanes * kSize<Format>));
}

template <typename Format>
inline void store(std::byte* at, typename Format::Value value, int64_t lanes = kLanes) {
  store_bytes(at, Format::narrow(value), lanes * kSize<Format>);
}

/// To the nearest value that the format holds.
template <typename Format>
inline Floats rounded(Floats value) {
  if constexpr (std::is_same_v<Format, Single>) return value;
  return Format::widen(Format::narrow(value));
}

/// `visit(first, lanes)` for each vector of a row.
template <typename Visit>
[[gnu::always_inline]] inline void for_each_vector(int64_t length, Visit visit) {
  int64_t first = 0;
  for (; first + kLanes <= length; first += kLanes) visit(first, kLanes);
  if (first < length) visit(first, (length - first) % kLanes);
}

}  // namespace
}  // namespace jumar::device::simd
