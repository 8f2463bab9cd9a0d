#include "passes/lowering/expansions.h"

#include <bit>
#include <cmath>
#include <numbers>
#include <vector>

#include "ir/scalar.h"
#include "isa/table.h"

namespace jumar::passes {

using namespace ir;
using enum DType;

namespace {

Expr number(double value) { return float_constant(F32, value); }
Expr call(ExprKind kind, const Expr& x) { return apply(kind, {x}); }
Expr whole(const Expr& x, Rounding rounding) { return cast(F32, x, rounding); }

/// Coefficients from the constant term up. `x` should be shared.
Expr polynomial(const Expr& x, const std::vector<double>& coefficients) {
  Expr sum = number(coefficients.back());
  for (size_t i = coefficients.size() - 1; i-- > 0;) sum = sum * x + number(coefficients[i]);
  return sum;
}

/// 1 for an even whole number, -1 for an odd one.
Expr parity_sign(const Expr& n) {
  return (n - whole(n * number(0.5), Rounding::Floor) * number(2)) * number(-2) + number(1);
}

/// sin(x + quarter_turns * pi / 2), by taking out half turns and summing the Taylor series of what is left.
Expr sine(const Expr& x, int quarter_turns, const Share& share) {
  const double shift = quarter_turns / 2.0;
  const Expr turns = share(whole(x * number(std::numbers::inv_pi) + number(shift), Rounding::Rint));
  const Expr taken = shift == 0 ? turns : share(turns - number(shift));
  // Pi in three parts; the first two are short enough for their products to be exact.
  constexpr double kHigh = 3.140625;
  constexpr double kMiddle = 9.67502593994140625e-4;
  const Expr r =
      share(x - taken * number(kHigh) - taken * number(kMiddle) - taken * number(std::numbers::pi - kHigh - kMiddle));
  const Expr series =
      polynomial(share(r * r), {1, -1 / 6.0, 1 / 120.0, -1 / 5040.0, 1 / 362880.0, -1 / 39916800.0, 1 / 6227020800.0});
  return series * r * parity_sign(turns);
}

Expr hyperbolic_tangent(const Expr& x, const Share& share) {
  const Expr near_zero =
      polynomial(share(x * x), {1, -1 / 3.0, 2 / 15.0, -17 / 315.0, 62 / 2835.0, -1382 / 155925.0}) * x;
  const Expr elsewhere = number(-2) / (call(ExprKind::Exp, x * number(2)) + number(1)) + number(1);
  return select(less(call(ExprKind::Abs, x), number(0.3)), near_zero, elsewhere);
}

Expr error_function(const Expr& x, const Share& share) {
  const Expr square = share(x * x);
  const Expr size = share(call(ExprKind::Abs, x));
  const Expr series = polynomial(square, {1, -1 / 3.0, 1 / 10.0, -1 / 42.0, 1 / 216.0, -1 / 1320.0}) * x *
                      number(2 * std::numbers::inv_sqrtpi);
  // Abramowitz and Stegun, formula 7.1.26.
  const Expr t = share(number(1) / (size * number(0.3275911) + number(1)));
  const Expr tail = polynomial(t, {0.254829592, -0.284496736, 1.421413741, -1.453152027, 1.061405429}) * t *
                    call(ExprKind::Exp, square * number(-1));
  const Expr sign = max(min(x * number(2), number(1)), number(-1));  // exact wherever it is used
  return select(less(size, number(0.5)), series, (number(1) - tail) * sign);
}

Expr power_by_squaring(Expr base, uint64_t exponent, const Share& share) {
  Expr result;
  for (; exponent != 0; exponent >>= 1) {
    if ((exponent & 1) != 0) result = result.defined() ? result * base : base;
    if (exponent > 1) base = share(base * base);
  }
  return result.defined() ? result : constant(base.dtype(), 1);
}

Expr integer_power(const Expr& x, const Expr& y, const Share& share) {
  // Any higher bit of the exponent overflows every base but 0, 1 and -1, for which only the lowest bit matters.
  constexpr int kExponentBits = 6;
  const DType dtype = x.dtype();
  const Expr one = constant(dtype, 1);
  const Expr bounded = share(min(y, apply(ExprKind::BitAnd, {y, one}) + constant(dtype, 62)));
  Expr result = one;
  Expr base = x;
  for (int bit = 0; bit < kExponentBits; ++bit) {
    if (bit > 0) base = share(base * base);
    const Expr is_set = apply(ExprKind::BitAnd, {apply(ExprKind::Shr, {bounded, constant(dtype, bit)}), one});
    result = share(result * ((base - one) * is_set + one));
  }
  const Expr zero = constant(dtype, 0);
  return select(both(less(y, zero), negation(equal(call(ExprKind::Abs, x), one))), zero, result);
}

Expr power(const Expr& x, const Expr& y, const Share& share) {
  const DType dtype = x.dtype();
  if (y.kind() == ExprKind::Const) {
    const double exponent = to_double(dtype, y->bits);
    const double size = std::abs(exponent);
    if ((exponent >= 0 || is_float(dtype)) && (size == 0.5 || (size <= 64 && size == std::floor(size)))) {
      const Expr base = exponent < 0 ? share(number(1) / x) : x;
      return size == 0.5 ? call(ExprKind::Sqrt, base) : power_by_squaring(base, static_cast<uint64_t>(size), share);
    }
  }
  if (!is_float(dtype)) return integer_power(x, y, share);
  const Expr size = share(call(ExprKind::Abs, x));
  const Expr magnitude = select(equal(size, number(1)), number(1), call(ExprKind::Exp, call(ExprKind::Log, size) * y));
  // From 2^24 on, and at infinity, every float is even.
  const Expr parity = parity_sign(share(min(call(ExprKind::Abs, y), number(0x1p24))));
  const Expr negative_factor =
      select(equal(whole(y, Rounding::Rint), y), parity, select(equal(size, number(HUGE_VAL)), number(1), number(NAN)));
  return select(equal(y, number(0)), number(1), magnitude * select(less(x, number(0)), negative_factor, number(1)));
}

DType signed_twin(DType dtype) {
  return size_of(dtype) == 1 ? I8 : size_of(dtype) == 2 ? I16 : size_of(dtype) == 4 ? I32 : I64;
}

/// Between integers, the vector unit's casts go through floats and saturate. So a value wraps first.
std::optional<Expr> integer_cast(DType to, const Expr& x) {
  const DType from = x.dtype();
  if (size_of(from) == size_of(to)) return bitcast(to, x);
  if (size_of(from) == 8) return std::nullopt;
  if (size_of(to) > 1 && !is_signed_integer(to)) return bitcast(to, cast(signed_twin(to), x));
  if (size_of(to) > size_of(from)) {
    if (from == U32) return std::nullopt;
    if (to == I64) return cast(to, cast(I32, x));
    if (from == U16) return apply(ExprKind::BitAnd, {cast(to, bitcast(I16, x)), 0xffff});
    return cast(to, cast(size_of(from) == 1 ? F16 : F32, x));
  }
  const DType wide = signed_twin(from);
  const Expr spare = constant(wide, int64_t{8} * (size_of(from) - size_of(to)));
  const Expr wrapped = apply(ExprKind::Shr, {apply(ExprKind::Shl, {bitcast(wide, x), spare}), spare});
  return bitcast(to, cast(signed_twin(to), cast(size_of(to) == 1 ? F16 : F32, wrapped)));
}

std::vector<Expr> converted(const std::vector<Expr>& operands, const std::function<Expr(const Expr&)>& convert) {
  std::vector<Expr> result;
  result.reserve(operands.size());
  for (const Expr& operand : operands) result.push_back(convert(operand));
  return result;
}

}  // namespace

Expr expand_composite(const Expr& expr, const Share& share) {
  const DType dtype = expr.dtype();
  const std::vector<Expr> args =
      converted(expr->args, [&](const Expr& e) { return share(is_float(dtype) ? cast(F32, e) : e); });
  const Expr& x = args[0];
  switch (expr.kind()) {
    case ExprKind::Sigmoid: return cast(dtype, number(1) / (call(ExprKind::Exp, x * number(-1)) + number(1)));
    case ExprKind::Tanh: return cast(dtype, hyperbolic_tangent(x, share));
    case ExprKind::Erf: return cast(dtype, error_function(x, share));
    case ExprKind::Sin: return cast(dtype, sine(x, 0, share));
    case ExprKind::Cos: return cast(dtype, sine(x, 1, share));
    default: return cast(dtype, power(x, args[1], share));
  }
}

std::optional<Rounding> direct_cast(DType from, DType to, Rounding rounding) {
  const EnumSet<Rounding> offered = cast_roundings(from, to);
  // The instruction saturates where the expression wraps, and scales int32 on its way to float16.
  const bool narrows_integer = is_integer(from) && is_integer(to) && size_of(to) < size_of(from);
  if (offered.empty() || narrows_integer || (from == I32 && to == F16)) return std::nullopt;
  if (offered.size() == 1) return Rounding::None;
  if (rounding == Rounding::None) rounding = is_float(to) ? Rounding::Rint : Rounding::Trunc;
  return offered.contains(rounding) ? rounding : Rounding::Rint;
}

std::optional<Expr> expand_cast(const Expr& expr) {
  const Expr& x = expr[0];
  const DType from = x.dtype();
  const DType to = expr.dtype();
  const Rounding rounding = expr->rounding;
  if (from == Bool) return select(x, constant(to, 1), constant(to, 0));
  if (is_integer(from) && is_integer(to)) return integer_cast(to, x);
  if (size_of(from) == 1) return cast(to, cast(F16, x), rounding);
  if (from == U16) return cast(to, cast(I32, x), rounding);
  if (from == to) return cast(to, cast(F32, cast(F32, x), rounding));
  if (from != F32 && direct_cast(from, F32, Rounding::None)) return cast(to, cast(F32, x), rounding);
  if (from == F32 && size_of(to) == 1) {
    return cast(to, cast(F16, whole(x, rounding == Rounding::None ? Rounding::Trunc : rounding)), Rounding::Rint);
  }
  if (rounding == Rounding::None) return std::nullopt;
  return cast(to, from == F32 ? whole(x, rounding) : x);
}

std::optional<Expr> expand_arithmetic(const Expr& expr, const Share& share) {
  const DType dtype = expr.dtype();
  const ExprKind kind = expr.kind();
  const auto widened = [&](DType wide) {
    return cast(dtype, apply(kind, converted(expr->args, [&](const Expr& e) { return cast(wide, e); })));
  };
  if (dtype == BF16) return widened(F32);
  if (size_of(dtype) == 1 && kind != ExprKind::BitXor) {
    if (kind == ExprKind::Div || kind == ExprKind::Mod) return std::nullopt;
    return widened(kind == ExprKind::Min || kind == ExprKind::Max ? F16 : I16);
  }
  if (size_of(dtype) == 8 && kind != ExprKind::BitXor) return std::nullopt;
  if (kind == ExprKind::BitXor) {
    const Expr a = share(expr[0]);
    const Expr b = share(expr[1]);
    return apply(ExprKind::BitAnd,
                 {apply(ExprKind::BitOr, {a, b}), call(ExprKind::BitNot, apply(ExprKind::BitAnd, {a, b}))});
  }
  if (kind == ExprKind::Abs && is_signed_integer(dtype)) {
    const Expr x = share(expr[0]);
    return max(x, x * constant(dtype, -1));
  }
  const bool ignores_sign = kind == ExprKind::Add || kind == ExprKind::Sub || kind == ExprKind::Mul;
  if (!ignores_sign || (dtype != U16 && dtype != U32)) return std::nullopt;
  return bitcast(dtype,
                 apply(kind, converted(expr->args, [&](const Expr& e) { return bitcast(signed_twin(dtype), e); })));
}

std::optional<Expr> expand_division(const Expr& expr, const Bounds& bounds, const Share& share) {
  const DType dtype = expr.dtype();
  const bool is_quotient = expr.kind() == ExprKind::Div;
  const int64_t divisor = expr[1].as_int().value_or(0);
  const Range values = bounds.range(expr[0]);
  if (divisor <= 0 || values.min < 0) return std::nullopt;
  if (std::has_single_bit(static_cast<uint64_t>(divisor))) {
    return is_quotient
               ? apply(ExprKind::Shr, {expr[0], constant(dtype, std::countr_zero(static_cast<uint64_t>(divisor)))})
               : apply(ExprKind::BitAnd, {expr[0], constant(dtype, divisor - 1)});
  }
  // Half a unit keeps the quotient further from a whole number than float32 errs, for values up to this.
  constexpr int64_t kLargestExact = 1 << 20;
  if (dtype != I32 || values.max > kLargestExact) return std::nullopt;
  const Expr x = is_quotient ? expr[0] : share(expr[0]);
  const Expr quotient = cast(I32, (cast(F32, x) + number(0.5)) * number(1 / static_cast<double>(divisor)));
  return is_quotient ? quotient : x - quotient * divisor;
}

bool is_exact_in_float(const Expr& expr, const Bounds& bounds) {
  constexpr int64_t kLargest = 1 << 24;
  const Range values = bounds.range(expr);
  return expr.dtype() == I32 && values.min >= -kLargest && values.max <= kLargest;
}

std::optional<Expr> expand_comparison(const Expr& expr, const Bounds& bounds, const Share& share) {
  const ExprKind kind = expr.kind();
  const DType dtype = expr[0].dtype();
  // The instruction's NE is false for NaN.
  if (kind == ExprKind::Ne) return negation(equal(expr[0], expr[1]));
  if (size_of(dtype) <= 2 || (is_exact_in_float(expr[0], bounds) && is_exact_in_float(expr[1], bounds))) {
    return apply(kind, converted(expr->args, [&](const Expr& e) { return cast(size_of(dtype) == 1 ? F16 : F32, e); }));
  }
  if (dtype != I32) return std::nullopt;
  const bool is_strict = kind == ExprKind::Lt || kind == ExprKind::Gt;
  const Expr a = share(expr[0]);
  const Expr at_least = equal(kind == ExprKind::Ge || kind == ExprKind::Lt ? max(a, expr[1]) : min(a, expr[1]), a);
  return is_strict ? negation(at_least) : at_least;
}

}  // namespace jumar::passes
