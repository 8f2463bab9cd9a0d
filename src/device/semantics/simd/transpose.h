/// Transposition in 16-byte vectors, which every host has. See level.h for the unnamed namespace.
#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>

namespace jumar::device::simd {
namespace {

template <typename T, int kCount>
using Vector [[gnu::vector_size(sizeof(T) * kCount)]] = T;

/// The lanes of `a` and `b` in turn, from lane `kFirst` of each.
template <int kFirst, typename V, int... kLane>
[[gnu::always_inline]] inline V interleave(V a, V b, std::integer_sequence<int, kLane...> /*lanes*/) {
  return __builtin_shufflevector(a, b, (kFirst + kLane / 2 + kLane % 2 * sizeof...(kLane))...);
}

/// `src` has `kRows` by `kColumns` elements. Strides are in bytes.
template <typename T, int kRows, int kColumns>
inline void transpose(std::byte* dst, int64_t dst_stride, const std::byte* src, int64_t src_stride) {
  constexpr int kSide = 16 / sizeof(T);
  constexpr auto kLanes = std::make_integer_sequence<int, kSide>();
  for (int row = 0; row < kRows; row += kSide) {
    for (int column = 0; column < kColumns; column += kSide) {
      Vector<T, kSide> tile[kSide];
#pragma GCC unroll 16
      for (int i = 0; i < kSide; ++i) __builtin_memcpy(&tile[i], src + (row + i) * src_stride + column * sizeof(T), 16);
#pragma GCC unroll 4
      for (int round = 1; round < kSide; round *= 2) {  // As many perfect shuffles as an index has bits.
        Vector<T, kSide> next[kSide];
#pragma GCC unroll 8
        for (int i = 0; i < kSide / 2; ++i) {
          next[2 * i] = interleave<0>(tile[i], tile[i + kSide / 2], kLanes);
          next[2 * i + 1] = interleave<kSide / 2>(tile[i], tile[i + kSide / 2], kLanes);
        }
#pragma GCC unroll 16
        for (int i = 0; i < kSide; ++i) tile[i] = next[i];
      }
#pragma GCC unroll 16
      for (int i = 0; i < kSide; ++i) __builtin_memcpy(dst + (column + i) * dst_stride + row * sizeof(T), &tile[i], 16);
    }
  }
}

}  // namespace
}  // namespace jumar::device::simd
