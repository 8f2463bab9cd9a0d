/// The arithmetic of the vector unit. 16-bit floats are worked in float32 and rounded, which for + - * / and the square
/// root gives the correctly rounded result.
#pragma once

#include "device/semantics/simd/vectors.h"

namespace jumar::device::simd {
namespace {

// ln 2 in two parts. The first is short, so that its product with any exponent is exact.
inline constexpr float kLn2High = 0x1.62e4p-1F;
inline constexpr float kLn2Low = 0x1.7f7d1cp-20F;

inline Floats power_of_two(Ints exponent) { return from_bits(reinterpret_cast<Words>(exponent + 127) << 23); }

/// e^x = mantissa * 2^exponent.
struct Power {
  Floats mantissa;
  Ints exponent;
};

/// x = n ln 2 + r, and Taylor's series in r.
inline Power power_of_e(Floats x) {
  const Floats rounder = splat(0x1.8p23F);
  const Floats shifted = x * 0x1.715476p0F + rounder;
  const Floats n = shifted - rounder;
  const Floats r = fused_multiply_add<true>(n, splat(-kLn2High), x) - n * kLn2Low;
  const Floats r2 = r * r;
  const Floats tail =
      (1.0F / 2 + r * (1.0F / 6)) + r2 * ((1.0F / 24 + r * (1.0F / 120)) + r2 * (1.0F / 720 + r * (1.0F / 5040)));
  return {1.0F + (r + r2 * tail), reinterpret_cast<Ints>(bits_of(shifted) - bits_of(rounder))};
}

inline Floats exponential(Floats x) {
  if (all_below(magnitude(x), 86.0F)) [[likely]] {  // Every result is normal.
    const auto [mantissa, exponent] = power_of_e(x);
    return from_bits(bits_of(mantissa) + (reinterpret_cast<Words>(exponent) << 23));
  }
  const Ints vanishes = x < -104.0F;  // Kept out of the sums, where subnormal results are slow on some hosts.
  const auto [mantissa, exponent] = power_of_e(vanishes ? Floats{} : x < 89.0F ? x : splat(89.0F));
  const Floats result = mantissa * power_of_two(exponent >> 1) * power_of_two(exponent - (exponent >> 1));
  return is_nan(x) ? x : vanishes ? Floats{} : result;
}

/// x = 2^n (1 + f), and ln(1 + f) = 2 atanh(s) with s = f / (2 + f), arranged so that f itself is added last.
inline Floats logarithm(Floats x) {
  constexpr uint32_t kRootHalf = 0x3f3504f3;
  const Ints subnormal = x < 0x1p-126F;
  const Words shifted = bits_of(subnormal ? x * 0x1p24F : x) - kRootHalf;
  const Floats n = __builtin_convertvector((reinterpret_cast<Ints>(shifted) >> 23) - (subnormal & 24), Floats);
  const Floats f = from_bits((shifted & 0x7fffff) + kRootHalf) - 1.0F;
  const Floats s = f / (2.0F + f);
  const Floats z = s * s;
  const Floats series = z * (2.0F / 3 + z * (2.0F / 5 + z * (2.0F / 7 + z * (2.0F / 9))));
  const Floats half_square = 0.5F * f * f;
  const Floats result = n * kLn2High + (f - (half_square - (s * (half_square + series) + n * kLn2Low)));
  const Floats finite = x == 0.0F ? splat(-kInfinity) : x > 0.0F ? result : splat(kNan);
  return x == kInfinity ? x : finite;
}

/// A NaN wins, and +0 is above -0.
template <bool kMax, typename V>
inline V extreme(V a, V b) {
  const V chosen = (kMax ? a > b : a < b) ? a : b;
  if constexpr (std::is_same_v<V, Floats>) {
#if defined(__AVX512F__)
    return _mm512_mask_range_ps(splat(kNan), _mm512_cmp_ps_mask(a, b, _CMP_ORD_Q), a, b, kMax ? 0b0101 : 0b0100);
#else
    const Floats of_equals = from_bits(kMax ? bits_of(a) & bits_of(b) : bits_of(a) | bits_of(b));
    return is_nan(a) ? a : a == b ? of_equals : chosen;
#endif
  }
  return chosen;
}

template <Arithmetic kOp, typename Format, typename V = typename Format::Value>
inline V apply(V a, V b, V dst) {
  using enum Arithmetic;
  if constexpr (kOp == Add) return a + b;
  if constexpr (kOp == Sub) return a - b;
  if constexpr (kOp == Mul) return a * b;
  if constexpr (kOp == Div) return a / b;
  if constexpr (kOp == Max) return extreme<true>(a, b);
  if constexpr (kOp == Min) return extreme<false>(a, b);
  if constexpr (kOp == And) return a & b;
  if constexpr (kOp == Or) return a | b;
  if constexpr (kOp == MulAdd) return rounded<Format>(a * b) + dst;
  if constexpr (kOp == LeakyRelu) return reinterpret_cast<Ints>(a) < 0 ? a * b : a;
  if constexpr (kOp == ShiftLeft) return b > 31 ? V{} : a << (b & 31);
  if constexpr (kOp == ShiftRight) return reinterpret_cast<Words>(b) > 31 ? a >> 31 >> 1 : a >> (b & 31);
  if constexpr (kOp == Exp) return exponential(a);
  if constexpr (kOp == Ln) return logarithm(a);
  if constexpr (kOp == Sqrt) return square_root(a);
  if constexpr (kOp == Rsqrt) return 1.0F / square_root(a);
  if constexpr (kOp == Reciprocal) return 1.0F / a;
  if constexpr (kOp == Abs) return magnitude(a);
  if constexpr (kOp == Relu) return a <= 0 ? V{} : a;
  if constexpr (kOp == Not) return ~a;
}

/// Lanes `first` on of a row that is one block over and over.
template <typename Format>
inline typename Format::Value load_from_splat(const std::byte* block, int64_t first) {
  constexpr int64_t kBlockLanes = kBlockBytes / kSize<Format>;
  if constexpr (kLanes >= kBlockLanes) return load<Format>(block, kBlockLanes);
  return load<Format>(block + first % kBlockLanes * kSize<Format>);
}

template <Arithmetic kOp, typename Format>
[[gnu::flatten]] void map_rows(const Rows& job) {
  Rows rows = job;  // A copy, which the stores below cannot alias.
  const auto map = [&](auto second) {
    for (; rows.count > 0; --rows.count, rows.dst += rows.dst_step, rows.a += rows.a_step, rows.b += rows.b_step) {
      for_each_vector(rows.length, [&](int64_t i, int64_t lanes) {
        std::byte* const dst = rows.dst + i * kSize<Format>;
        const auto a = load<Format>(rows.a + i * kSize<Format>, lanes);
        const auto old = kOp == Arithmetic::MulAdd ? load<Format>(dst, lanes) : a;
        store<Format>(dst, apply<kOp, Format>(a, second(i, lanes), old), lanes);
      });
    }
  };
  if constexpr (kOp >= Arithmetic::Exp) {
    map([](int64_t, int64_t) { return typename Format::Value{}; });
  } else if (rows.b_is_splat) {
    map([&](int64_t i, int64_t) { return load_from_splat<Format>(rows.b, i); });
  } else {
    map([&](int64_t i, int64_t lanes) { return load<Format>(rows.b + i * kSize<Format>, lanes); });
  }
}

template <Arithmetic kOp>
RowsKernel of_floats(DType dtype) {
  return dtype == DType::F32 ? map_rows<kOp, Single> : dtype == DType::F16 ? map_rows<kOp, Half> : nullptr;
}

/// For arithmetic that wraps, where the sign makes no difference.
template <Arithmetic kOp>
RowsKernel of_words(DType dtype) {
  if (dtype == DType::I16 || dtype == DType::U16) return map_rows<kOp, Integer<uint16_t>>;
  return dtype == DType::I32 || dtype == DType::U32 ? map_rows<kOp, Integer<uint32_t>> : nullptr;
}

template <Arithmetic kOp>
RowsKernel of_signed(DType dtype) {
  if (dtype == DType::I16) return map_rows<kOp, Integer<int16_t>>;
  return dtype == DType::I32 ? map_rows<kOp, Integer<int32_t>> : nullptr;
}

/// With the two dtypes that only an atomic store has.
template <Arithmetic kOp>
RowsKernel of_atomics(DType dtype, RowsKernel of_integers) {
  if (dtype == DType::BF16) return map_rows<kOp, Brain>;
  if (dtype == DType::I8) return map_rows<kOp, Integer<int8_t>>;
  return of_integers != nullptr ? of_integers : of_floats<kOp>(dtype);
}

inline RowsKernel elementwise_kernel(Arithmetic arithmetic, DType dtype) {
  using enum Arithmetic;
  const bool floats = dtype == DType::F16 || dtype == DType::F32;
  switch (arithmetic) {
    case Add: return of_atomics<Add>(dtype, of_words<Add>(dtype));
    case Sub: return floats ? of_floats<Sub>(dtype) : of_words<Sub>(dtype);
    case Mul: return floats ? of_floats<Mul>(dtype) : of_words<Mul>(dtype);
    case Div: return of_floats<Div>(dtype);
    case Max: return of_atomics<Max>(dtype, of_signed<Max>(dtype));
    case Min: return of_atomics<Min>(dtype, of_signed<Min>(dtype));
    case And: return of_words<And>(dtype);
    case Or: return of_words<Or>(dtype);
    case MulAdd: return of_floats<MulAdd>(dtype);
    case LeakyRelu: return of_floats<LeakyRelu>(dtype);
    case ShiftLeft: return of_words<ShiftLeft>(dtype);
    case ShiftRight:
      return dtype == DType::I16 || dtype == DType::I32 ? of_signed<ShiftRight>(dtype) : of_words<ShiftRight>(dtype);
    case Exp: return of_floats<Exp>(dtype);
    case Ln: return of_floats<Ln>(dtype);
    case Sqrt: return of_floats<Sqrt>(dtype);
    case Rsqrt: return of_floats<Rsqrt>(dtype);
    case Reciprocal: return of_floats<Reciprocal>(dtype);
    case Abs: return of_floats<Abs>(dtype);
    case Relu: return floats ? of_floats<Relu>(dtype) : of_signed<Relu>(dtype);
    case Not: return of_words<Not>(dtype);
  }
  return nullptr;
}

/// Every second lane of `low` and then of `high`.
template <int kFirst, int... kLane>
inline Floats alternate(Floats low, Floats high, std::integer_sequence<int, kLane...> /*lanes*/) {
  return __builtin_shufflevector(low, high, (kFirst + 2 * kLane)...);
}

template <Arithmetic kOp, typename Format>
void fold_repeat(std::byte* results, const std::byte* repeat, int groups) {
  constexpr int kElements = kRepeatBytes / kSize<Format>;
  Floats level[kElements / kLanes];
#pragma GCC unroll 8
  for (int i = 0; i < kElements / kLanes; ++i) level[i] = load<Format>(repeat + i * kLanes * kSize<Format>);
  const auto pairs = [](Floats low, Floats high) {
    const Floats result =
        apply<kOp, Format>(alternate<0>(low, high, LaneIndices()), alternate<1>(low, high, LaneIndices()), low);
    return kOp == Arithmetic::Add ? rounded<Format>(result) : result;
  };
  int left = kElements;
  for (; left > groups && left > kLanes; left /= 2) {
    for (int i = 0; i < left / kLanes / 2; ++i) level[i] = pairs(level[2 * i], level[2 * i + 1]);
  }
  for (; left > groups; left /= 2) level[0] = pairs(level[0], level[0]);
  for_each_vector(
      groups, [&](int64_t i, int64_t lanes) { store<Format>(results + i * kSize<Format>, level[i / kLanes], lanes); });
}

inline FoldKernel fold_kernel(Arithmetic arithmetic, DType dtype) {
  using enum Arithmetic;
  const bool half = dtype == DType::F16;
  if (arithmetic == Add) return half ? fold_repeat<Add, Half> : fold_repeat<Add, Single>;
  if (arithmetic == Max) return half ? fold_repeat<Max, Half> : fold_repeat<Max, Single>;
  if (arithmetic == Min) return half ? fold_repeat<Min, Half> : fold_repeat<Min, Single>;
  return nullptr;
}

/// Unlike IEEE's, this chip's NE is false for a NaN.
template <typename Format>
void compare_as(std::byte* bits, const std::byte* a, const std::byte* b, CompareMode mode) {
  using enum CompareMode;
  constexpr int kElements = kRepeatBytes / kSize<Format>;
  const uint32_t if_less = mode == LT || mode == LE || mode == NE ? ~0U : 0;
  const uint32_t if_equal = mode == EQ || mode == LE || mode == GE ? ~0U : 0;
  const uint32_t if_greater = mode == GT || mode == GE || mode == NE ? ~0U : 0;
  uint64_t words[kElements / 64] = {};
  for (int i = 0; i < kElements; i += kLanes) {
    const auto x = load<Format>(a + i * kSize<Format>);
    const auto y = load<Format>(b + i * kSize<Format>);
    const uint64_t truth =
        (lane_bits(x < y) & if_less) | (lane_bits(x == y) & if_equal) | (lane_bits(x > y) & if_greater);
    words[i / 64] |= truth << i % 64;
  }
  __builtin_memcpy(bits, words, sizeof words);
}

inline void compare_repeat(std::byte* bits, const std::byte* a, const std::byte* b, DType dtype, CompareMode mode) {
  if (dtype == DType::F32) return compare_as<Single>(bits, a, b, mode);
  if (dtype == DType::F16) return compare_as<Half>(bits, a, b, mode);
  compare_as<Integer<int32_t>>(bits, a, b, mode);
}

template <typename Format, int... kLane>
void select_as(Rows row, const std::byte* bits, int64_t first_bit, std::integer_sequence<int, kLane...> /*lanes*/) {
  const Words lane_bit = {(1U << kLane)...};
  for_each_vector(row.length, [&](int64_t i, int64_t lanes) {
    const uint64_t bit = first_bit + i;
    uint32_t window = 0;
    for (uint64_t byte = 0; byte * 8 < bit % 8 + lanes; ++byte)
      window |= static_cast<uint32_t>(bits[bit / 8 + byte]) << 8 * byte;
    const Words a = load<Format>(row.a + i * kSize<Format>, lanes);
    const Words b = row.b_is_splat ? load_from_splat<Format>(row.b, i) : load<Format>(row.b + i * kSize<Format>, lanes);
    store<Format>(row.dst + i * kSize<Format>, (lane_bit & (window >> bit % 8)) != 0 ? a : b, lanes);
  });
}

inline void select_row(const Rows& row, int element_bytes, const std::byte* bits, int64_t first_bit) {
  if (element_bytes == 2) return select_as<Integer<uint16_t>>(row, bits, first_bit, LaneIndices());
  select_as<Integer<uint32_t>>(row, bits, first_bit, LaneIndices());
}

}  // namespace
}  // namespace jumar::device::simd
