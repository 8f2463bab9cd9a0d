/// The inner loops, built once for each SIMD level and chosen at run time. Every level gives the same bits.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

#include "isa/op.h"
#include "support/dtype.h"

namespace jumar::device::simd {

inline constexpr int kWidestVectorBytes = 64;

// clang-format off
enum class Arithmetic : uint8_t {
  Add, Sub, Mul, Div, Max, Min, And, Or, MulAdd, LeakyRelu, ShiftLeft, ShiftRight,
  Exp, Ln, Sqrt, Rsqrt, Reciprocal, Abs, Relu, Not,
};
// clang-format on

/// `count` rows of `length` contiguous elements, worked through in order. Steps are in bytes.
struct Rows {
  std::byte* dst = nullptr;
  const std::byte* a = nullptr;
  const std::byte* b = nullptr;
  int64_t length = 0;
  int64_t count = 1;
  int64_t dst_step = 0;
  int64_t a_step = 0;
  int64_t b_step = 0;
  bool b_is_splat = false;  ///< A row of `b` is one block, which serves every block of that row.
  Rounding rounding = Rounding::None;
  float scale = 1;  ///< Of a cast from int32 to float16.
};
using RowsKernel = void (*)(const Rows&);

/// Reduces one repeat to `groups` elements, by a tree over neighbours.
using FoldKernel = void (*)(std::byte* results, const std::byte* repeat, int groups);

/// The first `blocks` blocks of a few rows, on their way into fractals. Strides are in bytes.
struct Band {
  static constexpr int kRows = 4;
  std::byte* dst;
  const std::byte* src;
  int64_t blocks;
  int64_t dst_row, dst_block, src_row;
  int64_t ahead;  ///< From `src` to later rows, which are prefetched.
};

/// An Mmad. The strides are those of FractalMatrix.
struct Product {
  std::byte* c;
  const std::byte* a;
  const std::byte* b;
  DType dtype;
  int64_t m, n, k;
  bool init;
  int64_t a_band_stride, a_chunk_stride, b_chunk_stride, c_chunk_stride;
  float* scratch;  ///< Aligned for the widest vector.
};

/// An Mmad sums this many products in order, then adds that sum to the accumulator.
inline constexpr int kProductDepth = 256;
inline constexpr int kStagedRowFloats = kProductDepth + 16;  ///< No power of two, which would crowd a few cache sets.
inline constexpr int kStagedPanelFloats = kProductDepth * 64;
constexpr size_t product_scratch_floats(int64_t m) { return kStagedPanelFloats + (m + 32) * kStagedRowFloats; }

struct Kernels {
  const char* level;
  /// These three give null for what they lack.
  RowsKernel (*elementwise)(Arithmetic arithmetic, DType dtype);
  RowsKernel (*convert)(DType from, DType to);
  FoldKernel (*fold)(Arithmetic arithmetic, DType dtype);
  /// One repeat, to a bit for each lane.
  void (*compare)(std::byte* bits, const std::byte* a, const std::byte* b, DType dtype, CompareMode mode);
  /// One row: `a` where the bit is set, else `b`.
  void (*select)(const Rows& row, int element_bytes, const std::byte* bits, int64_t first_bit);
  void (*multiply)(const Product& product);
  void (*scatter_band)(const Band& band);
  void (*copy_fractal)(std::byte* dst, const std::byte* src);
  /// Transposes a fractal of 16-bit elements.
  void (*turn_fractal)(std::byte* dst, const std::byte* src);
};

extern const Kernels kBaseline;
#ifdef __x86_64__
extern const Kernels kAvx2;
extern const Kernels kAvx512;
#endif

/// The levels that this host can run, lowest first.
std::span<const Kernels* const> available_levels();

/// The level in use: the highest, or the one that JUMAR_SIMD names if that is available.
const Kernels& kernels();

/// For tests. Returns false if no such level is available.
bool use_level(std::string_view level);

}  // namespace jumar::device::simd
