#include "ir/scalar.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "support/check.h"
#include "support/float16.h"

namespace jumar::ir {
namespace {

Bits truncate(DType dtype, uint64_t value) {
  return size_of(dtype) == 8 ? value : value & ((uint64_t{1} << (8 * size_of(dtype))) - 1);
}

float to_float(DType dtype, Bits bits) {
  if (dtype == DType::F16) return f16_to_float(static_cast<uint16_t>(bits));
  if (dtype == DType::BF16) return bf16_to_float(static_cast<uint16_t>(bits));
  if (dtype == DType::F32) return std::bit_cast<float>(static_cast<uint32_t>(bits));
  return dtype == DType::U64 ? static_cast<float>(bits) : static_cast<float>(to_integer(dtype, bits));
}

Bits from_float(DType dtype, float value) {
  if (dtype == DType::F16) return float_to_f16(value);
  if (dtype == DType::BF16) return float_to_bf16(value);
  return std::bit_cast<uint32_t>(value);
}

Bits saturate(DType dtype, double value) {
  if (std::isnan(value)) return 0;
  const int magnitude_bits = 8 * size_of(dtype) - (is_signed_integer(dtype) ? 1 : 0);
  const double limit = std::ldexp(1.0, magnitude_bits);
  if (value >= limit) return ~uint64_t{0} >> (64 - magnitude_bits);
  if (value >= 0) return static_cast<uint64_t>(value);
  return is_signed_integer(dtype) ? truncate(dtype, static_cast<int64_t>(std::max(value, -limit))) : 0;
}

template <typename T>
bool compare(ExprKind kind, T a, T b) {
  switch (kind) {
    case ExprKind::Lt: return a < b;
    case ExprKind::Le: return a <= b;
    case ExprKind::Gt: return a > b;
    case ExprKind::Ge: return a >= b;
    case ExprKind::Eq: return a == b;
    default: return a != b;
  }
}

float evaluate_float(ExprKind kind, float a, float b) {
  switch (kind) {
    case ExprKind::Add: return a + b;
    case ExprKind::Sub: return a - b;
    case ExprKind::Mul: return a * b;
    case ExprKind::Div: return a / b;
    case ExprKind::Min: return a < b || std::isnan(a) ? a : b;
    case ExprKind::Max: return a > b || std::isnan(a) ? a : b;
    case ExprKind::Neg: return -a;
    case ExprKind::Abs: return std::fabs(a);
    case ExprKind::Sqrt: return std::sqrt(a);
    case ExprKind::Rsqrt: return 1 / std::sqrt(a);
    case ExprKind::Reciprocal: return 1 / a;
    case ExprKind::Exp: return std::exp(a);
    case ExprKind::Log: return std::log(a);
    case ExprKind::Sigmoid: return 1 / (1 + std::exp(-a));
    case ExprKind::Tanh: return std::tanh(a);
    case ExprKind::Erf: return std::erf(a);
    case ExprKind::Sin: return std::sin(a);
    case ExprKind::Cos: return std::cos(a);
    case ExprKind::Pow: return std::pow(a, b);
    case ExprKind::LeakyRelu: return a > 0 ? a : a * b;
    default: JUMAR_FAIL("no float form of ", kind);
  }
}

uint64_t integer_power(uint64_t base, uint64_t exponent) {
  uint64_t result = 1;
  for (; exponent != 0; exponent >>= 1, base *= base) {
    if ((exponent & 1) != 0) result *= base;
  }
  return result;
}

/// `T` is int64_t or uint64_t. Wrapping arithmetic is done unsigned.
template <typename T>
uint64_t evaluate_integer(ExprKind kind, T a, T b, int width) {
  const auto x = static_cast<uint64_t>(a);
  const auto y = static_cast<uint64_t>(b);
  const bool by_minus_one = std::is_signed_v<T> && y == ~uint64_t{0};  // the one division that can overflow
  switch (kind) {
    case ExprKind::Add: return x + y;
    case ExprKind::Sub: return x - y;
    case ExprKind::Mul: return x * y;
    case ExprKind::Div: return b == 0 ? 0 : by_minus_one ? 0 - x : static_cast<uint64_t>(a / b);
    case ExprKind::Mod: return b == 0 || by_minus_one ? 0 : a % b;
    case ExprKind::Min: return std::min(a, b);
    case ExprKind::Max: return std::max(a, b);
    case ExprKind::Shl: return x << (y % width);
    case ExprKind::Shr: return a >> (y % width);
    case ExprKind::And:
    case ExprKind::BitAnd: return x & y;
    case ExprKind::Or:
    case ExprKind::BitOr: return x | y;
    case ExprKind::BitXor: return x ^ y;
    case ExprKind::BitNot: return ~x;
    case ExprKind::Not: return x ^ 1;
    case ExprKind::Neg: return 0 - x;
    case ExprKind::Abs: return a > 0 ? x : 0 - x;
    case ExprKind::Pow: return integer_power(x, y);
    default: JUMAR_FAIL("no integer form of ", kind);
  }
}

}  // namespace

int64_t to_integer(DType dtype, Bits bits) {
  const int spare = 64 - 8 * size_of(dtype);
  return is_signed_integer(dtype) ? static_cast<int64_t>(bits << spare) >> spare : static_cast<int64_t>(bits);
}

double to_double(DType dtype, Bits bits) {
  if (is_float(dtype)) return to_float(dtype, bits);
  return dtype == DType::U64 ? static_cast<double>(bits) : static_cast<double>(to_integer(dtype, bits));
}

Bits from_double(DType dtype, double value) {
  if (dtype == DType::Bool) return value != 0 ? 1 : 0;
  return is_float(dtype) ? from_float(dtype, static_cast<float>(value)) : saturate(dtype, value);
}

Bits convert(DType from, DType to, Bits bits) {
  if (from == to) return bits;
  if (is_float(to)) return from_float(to, to_float(from, bits));
  if (is_float(from) || to == DType::Bool) return from_double(to, to_double(from, bits));
  return truncate(to, to_integer(from, bits));
}

Bits evaluate(ExprKind kind, DType dtype, Bits a, Bits b) {
  if (is_float(dtype)) {
    const float x = to_float(dtype, a);
    const float y = to_float(dtype, b);
    return is_comparison(kind) ? Bits{compare(kind, x, y)} : from_float(dtype, evaluate_float(kind, x, y));
  }
  const int width = size_of(dtype) == 8 ? 64 : 32;
  if (dtype == DType::U64) return is_comparison(kind) ? Bits{compare(kind, a, b)} : evaluate_integer(kind, a, b, width);
  const int64_t x = to_integer(dtype, a);
  const int64_t y = to_integer(dtype, b);
  return is_comparison(kind) ? Bits{compare(kind, x, y)} : truncate(dtype, evaluate_integer(kind, x, y, width));
}

}  // namespace jumar::ir
