/// Moving matrices into fractals, and fractals between memories. Source and destination never overlap.
#pragma once

#include "device/semantics/simd/vectors.h"

namespace jumar::device::simd {
namespace {

template <int kBytes>
inline void copy_bytes(std::byte* dst, const std::byte* src) {
  // In vectors: left to itself, the compiler picks narrow moves, or a string instruction that is slow to start.
  constexpr int kStep = kBytes < sizeof(Words) ? kBytes : sizeof(Words);
#pragma GCC unroll 8
  for (int at = 0; at < kBytes; at += kStep) {
    store_bytes(dst + at, load_bytes<Vector<uint32_t, kStep / 4>>(src + at, kStep), kStep);
  }
}

inline void copy_fractal(std::byte* dst, const std::byte* src) { copy_bytes<kFractalBytes>(dst, src); }

inline void scatter_band(const Band& job) {
  Band band = job;  // A copy, which the stores below cannot alias.
  for (int64_t block = 0; block < band.blocks; ++block, band.src += kBlockBytes, band.dst += band.dst_block) {
#pragma GCC unroll 4
    for (int i = 0; i < Band::kRows; ++i) {
      if (block % 2 == 0) __builtin_prefetch(band.src + band.ahead + i * band.src_row);
      copy_bytes<kBlockBytes>(band.dst + i * band.dst_row, band.src + i * band.src_row);
    }
  }
}

#if defined(__AVX512F__)
/// Transposes each square of two by two lanes that are `kDistance` apart in `low` and in `high`.
template <int kDistance, int... kLane>
[[gnu::always_inline]] inline void exchange(Words& low, Words& high, std::integer_sequence<int, kLane...> /*lanes*/) {
  const Words first = __builtin_shufflevector(low, high, (kLane & kDistance ? kLanes + kLane - kDistance : kLane)...);
  high = __builtin_shufflevector(low, high, (kLane & kDistance ? kLanes + kLane : kLane + kDistance)...);
  low = first;
}

template <int kDistance>
[[gnu::always_inline]] inline void exchange(Words (&pairs)[kFractalRows / 2]) {
#pragma GCC unroll 8
  for (int i = 0; i < kFractalRows / 2; ++i) {
    if ((i & kDistance) == 0) exchange<kDistance>(pairs[i], pairs[i + kDistance], LaneIndices());
  }
}

/// Transposes each square of two by two elements in a pair of rows.
template <int... kLane>
inline Words turn_squares(Words pair, std::integer_sequence<int, kLane...> /*lanes*/) {
  const auto elements = reinterpret_cast<Vector<uint16_t, 2 * kLanes>>(pair);
  return reinterpret_cast<Words>(
      __builtin_shufflevector(elements, elements, (kLane % 2 * kLanes + kLane % kLanes / 2 * 2 + kLane / kLanes)...));
}

/// A vector holds two rows. The squares of two by two change places, and then each is turned.
inline void turn_fractal(std::byte* dst, const std::byte* src) {
  Words pairs[kFractalRows / 2];
#pragma GCC unroll 8
  for (int i = 0; i < kFractalRows / 2; ++i) pairs[i] = load_bytes<Words>(src + i * sizeof(Words), sizeof(Words));
  exchange<1>(pairs);
  exchange<2>(pairs);
  exchange<4>(pairs);
#pragma GCC unroll 8
  for (int i = 0; i < kFractalRows / 2; ++i) {
    store_bytes(dst + i * sizeof(Words), turn_squares(pairs[i], std::make_integer_sequence<int, 2 * kLanes>()),
                sizeof(Words));
  }
}
#else
inline void turn_fractal(std::byte* dst, const std::byte* src) {
  transpose<uint16_t, kFractalRows, kFractalRows>(dst, kBlockBytes, src, kBlockBytes);
}
#endif

}  // namespace
}  // namespace jumar::device::simd
