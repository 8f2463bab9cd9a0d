/// Mmad. Both inputs are widened to float32 and multiplied in register tiles. That serves int8 too: a sum of
/// `kProductDepth` of its products is below 2^24, and so exact.
#pragma once

#include "device/semantics/simd/fractals.h"
#include "device/semantics/simd/vectors.h"

namespace jumar::device::simd {
namespace {

// A tile's sums, a row of B and an element of A fill the level's registers.
inline constexpr int kTileRows = kLanes == 16 ? 8 : 6;
inline constexpr int kTileVectors = 2;
inline constexpr int kTileColumns = kTileVectors * kLanes;
inline constexpr int kPanelColumns = kTileColumns > kFractalRows ? kTileColumns : kFractalRows;
static_assert(kProductDepth * (kPanelColumns + kFractalRows) <= kStagedPanelFloats);

inline int64_t smaller(int64_t a, int64_t b) { return a < b ? a : b; }

template <typename Format, int kCount>
inline void widen_into(float* dst, const std::byte* src) {
  for_each_vector(kCount, [&](int64_t i, int64_t lanes) {
    const Floats value = __builtin_convertvector(load<Format>(src + i * kSize<Format>, lanes), Floats);
    store_bytes(reinterpret_cast<std::byte*>(dst + i), value, lanes * sizeof(float));
  });
}

/// Columns `k` to `k + depth` of A, row by row.
template <typename Format>
void stage_a(float* staged, const Product& product, int64_t k, int64_t depth) {
  constexpr int kChunk = kBlockBytes / kSize<Format>;
  const int64_t stride = product.a_chunk_stride;
  for (int64_t row = 0; row < product.m; ++row, staged += kStagedRowFloats) {
    const std::byte* src =
        product.a + row / kFractalRows * product.a_band_stride + row % kFractalRows * kBlockBytes + k / kChunk * stride;
    for (int64_t i = 0; i < depth; i += kChunk, src += stride) widen_into<Format, kChunk>(staged + i, src);
  }
}

/// The same rows of one panel of B's columns. L0B holds each fractal column by column, so it is turned first.
template <typename Format>
void stage_b(float* panel, const Product& product, int64_t k, int64_t depth, int64_t column) {
  constexpr int kChunk = kBlockBytes / kSize<Format>;
  constexpr int64_t kRowBytes = kFractalRows * kSize<Format>;
  auto* const turned = reinterpret_cast<std::byte*>(panel + kProductDepth * kPanelColumns);
  for (int part = 0; part < kPanelColumns && column + part < product.n; part += kFractalRows) {
    const std::byte* src = product.b + (column + part) * kBlockBytes + k / kChunk * product.b_chunk_stride;
    for (int64_t i = 0; i < depth; i += kChunk, src += product.b_chunk_stride) {
      if constexpr (kChunk == kFractalRows) {
        turn_fractal(turned + i * kRowBytes, src);
      } else {
        transpose<typename Format::Element, kFractalRows, kChunk>(turned + i * kRowBytes, kRowBytes, src, kBlockBytes);
      }
    }
    for (int64_t i = 0; i < depth; ++i) {
      widen_into<Format, kFractalRows>(panel + i * kPanelColumns + part, turned + i * kRowBytes);
    }
  }
}

inline Ints saturating_add(Ints a, Ints b) {
  const Ints sum = reinterpret_cast<Ints>(reinterpret_cast<Words>(a) + reinterpret_cast<Words>(b));
  return ((a ^ sum) & (b ^ sum)) < 0 ? (a >> 31) ^ INT32_MAX : sum;
}

template <bool kIntegers>
[[gnu::always_inline]] inline void accumulate(std::byte* at, Floats sum, bool init, int64_t lanes) {
  if constexpr (kIntegers) {
    const Ints whole = __builtin_convertvector(sum, Ints);
    store<Integer<int32_t>>(at, init ? whole : saturating_add(load<Integer<int32_t>>(at, lanes), whole), lanes);
  } else {
    store<Single>(at, sum, lanes);
  }
}

/// One tile of C. Rows and columns beyond the matrix are computed from whatever was staged, and dropped.
template <bool kIntegers, bool kExactProducts>
void multiply_tile(const Product& product, const float* a, const float* b, int64_t depth, int64_t row, int64_t column,
                   bool init) {
  constexpr int64_t kRowBytes = kFractalRows * sizeof(float);
  const int64_t rows = product.m - row;
  const auto for_each_sum = [&](auto action) __attribute__((always_inline)) {
#pragma GCC unroll 2
    for (int j = 0; j < kTileVectors; ++j) {
      const int64_t first = column + j * kLanes;
      const int64_t lanes = smaller(kLanes, product.n - first);
      std::byte* const c = product.c + first / kFractalRows * product.c_chunk_stride + row * kRowBytes +
                           first % kFractalRows * sizeof(float);
#pragma GCC unroll 8
      for (int i = 0; i < kTileRows; ++i) {
        if (lanes > 0 && i < rows) action(i, j, c + i * kRowBytes, lanes);
      }
    }
  };
  // A float sum carries on from L0C, so that its bits do not depend on how k is cut into instructions.
  Floats sums[kTileRows][kTileVectors] = {};
  if (!kIntegers && !init) {
    for_each_sum([&](int i, int j, std::byte* at, int64_t lanes)
                     __attribute__((always_inline)) { sums[i][j] = load<Single>(at, lanes); });
  }
  for (int64_t k = 0; k < depth; ++k) {
    const auto* const b_row = reinterpret_cast<const std::byte*>(b + k * kPanelColumns);
#pragma GCC unroll 8
    for (int i = 0; i < kTileRows; ++i) {
      const Floats factor = splat(a[i * kStagedRowFloats + k]);
#pragma GCC unroll 2
      for (int j = 0; j < kTileVectors; ++j) {
        sums[i][j] = fused_multiply_add<kExactProducts>(factor, load<Single>(b_row + j * sizeof(Floats)), sums[i][j]);
      }
    }
  }
  for_each_sum([&](int i, int j, std::byte* at, int64_t lanes)
                   __attribute__((always_inline)) { accumulate<kIntegers>(at, sums[i][j], init, lanes); });
}

template <typename Format>
void multiply_as(const Product& product) {
  constexpr bool kExactProducts = !kIsFloat<Format> || std::is_same_v<Format, Half>;
  float* const panel = product.scratch;
  float* const a = product.scratch + kStagedPanelFloats;
  for (int64_t k = 0; k < product.k; k += kProductDepth) {
    const int64_t depth = smaller(kProductDepth, product.k - k);
    stage_a<Format>(a, product, k, depth);
    for (int64_t column = 0; column < product.n; column += kPanelColumns) {
      stage_b<Format>(panel, product, k, depth, column);
      for (int64_t row = 0; row < product.m; row += kTileRows) {
        for (int part = 0; part < kPanelColumns && column + part < product.n; part += kTileColumns) {
          multiply_tile<!kIsFloat<Format>, kExactProducts>(product, a + row * kStagedRowFloats, panel + part, depth,
                                                           row, column + part, product.init && k == 0);
        }
      }
    }
  }
}

inline void multiply(const Product& product) {
  if (product.dtype == DType::F16) return multiply_as<Half>(product);
  if (product.dtype == DType::BF16) return multiply_as<Brain>(product);
  if (product.dtype == DType::F32) return multiply_as<Single>(product);
  multiply_as<Integer<int8_t>>(product);
}

}  // namespace
}  // namespace jumar::device::simd
