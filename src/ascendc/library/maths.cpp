/// The elementwise functions. All work in float32. Their polynomials interpolate at Chebyshev points.
#include <limits>
#include <numbers>

#include "ascendc/library/formula.h"
#include "support/check.h"

namespace jumar::library {
namespace {

using std::numbers::ln2;
using std::numbers::pi;
using Coefficients = std::initializer_list<float>;

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();

/// Lowest degree first.
Value polynomial(Value x, Coefficients coefficients) {
  const float* next = coefficients.end() - 2;
  Value sum = x * next[1] + next[0];
  while (next != coefficients.begin()) sum = sum * x + *--next;
  return sum;
}

/// x + x^3 P(x^2).
Value odd_series(Value x, Coefficients coefficients) {
  const Value square = x * x;
  return polynomial(square, coefficients) * square * x + x;
}

Value with_sign_of(Value x, Value magnitude) { return select(x < 0, -magnitude, magnitude); }
/// 1 for an odd whole number, 0 for an even one.
Value parity(Value n) { return floor(n * 0.5) * -2 + n; }

/// x - k pi, for a multiple of a half below 2^22. Both factors are cut into parts whose products are exact.
Value minus_half_turns(Value x, Value k) {
  const Value high = rint(k * 0x1p-11) * 0x1p11;
  const Value low = k - high;
  for (const double part : {0x1.922p+1, -0x1.2aep-17, -0x1.deap-30}) {
    x = x - high * part;
    x = x - low * part;
  }
  return x - k * 0x1.184698p-43;
}

/// With `turns` half turns taken off, and the sign changed for each of `flips`.
Value sine(Value x, Value turns, Value flips) {
  const Value rest = max(min(minus_half_turns(x, turns), 1.7), -1.7) * (parity(flips) * -2 + 1);
  return odd_series(rest, {-0.16666667F, 0.008333332F, -0.00019840976F, 2.7528831e-06F, -2.3917423e-08F});
}

Value sin(Value x) {
  const Value turns = rint(x * (1 / pi));
  return sine(x, turns, turns);
}

Value cos(Value x) {
  const Value next = floor(x * (1 / pi)) + 1;
  return sine(x, next - 0.5, next);
}

Value tan(Value x) {
  const Value quarters = rint(x * (2 / pi));
  const Value near = odd_series(
      minus_half_turns(x, quarters * 0.5),
      {0.33333334F, 0.13333358F, 0.05396099F, 0.021952046F, 0.008409105F, 0.0049180062F, -0.0005971148F, 0.002071883F});
  return select(parity(quarters) > 0, -1 / near, near);
}

Value atan(Value x) {
  const Value size = abs(x);
  const Value near =
      odd_series(apply(Op::Min, size, 1 / size), {-0.3333333F, 0.1999974F, -0.14278568F, 0.110337645F, -0.0865688F,
                                                  0.06250169F, -0.03587154F, 0.013507771F, -0.0023869972F});
  return with_sign_of(x, select(size > 1, pi / 2 - near, near));
}

/// Beyond a half, both go by the arcsine of sqrt((1 - |x|) / 2).
Value inverse_sine(Value x, bool cosine) {
  const Value size = abs(x);
  const Condition far = size > 0.5;
  const Value angle = odd_series(select(far, sqrt(size * -0.5 + 0.5), x),
                                 {0.16666673F, 0.07498855F, 0.04500138F, 0.026554542F, 0.038085025F});
  if (!cosine) return select(far, with_sign_of(x, angle * -2 + pi / 2), angle);
  return select(far, select(x < 0, angle * -2 + pi, angle * 2), pi / 2 - angle);
}

Value tanh(Value x) {
  const Value near = odd_series(x, {-0.3333333F, 0.13332915F, -0.05387395F, 0.02111096F, -0.0062691197F});
  return select(abs(x) < 0.6, near, -2 / (exp(x * 2) + 1) + 1);
}

/// (e^x + sign e^-x) / 2, which is finite a little beyond where e^x is.
Value half_exponentials(Value x, double sign) {
  const Value up = exp(x * 0.5), down = 1 / up;
  const Value first = up * 0.5 * up;
  return first + down * (sign / 2) * down;
}

Value sinh(Value x) {
  const Value near = odd_series(x, {0.16666667F, 0.008333339F, 0.00019838102F, 2.8062802e-06F});
  return select(abs(x) < 1, near, half_exponentials(x, -1));
}

/// ln(1 + x), corrected for the rounding of the sum.
Value log1p(Value x) {
  constexpr double kHuge = 1e30;
  const Value sum = x + 1;
  const Value kept = min(sum, kHuge) - 1;
  const Value corrected = min(x, kHuge) / kept * ln(sum);
  return select(equal(kept, 0), x, corrected);
}

/// From here on, x + sqrt(x^2 +- 1) is 2x.
constexpr double kLargeArgument = 1e4;

Value asinh(Value x) {
  const Value size = abs(x), square = x * x;
  const Value near = log1p(square / (sqrt(square + 1) + 1) + size);
  return with_sign_of(x, select(size > kLargeArgument, ln(size) + ln2, near));
}

Value acosh(Value x) {
  const Value above = x - 1;
  const Value near = log1p(sqrt(above) * sqrt(x + 1) + above);
  return select(x > kLargeArgument, ln(x) + ln2, near);
}

Value atanh(Value x) {
  const Value size = abs(x);
  return with_sign_of(x, log1p(size * 2 / (1 - size)) * 0.5);
}

constexpr double kErfcVanishes = 10.1;

/// erfc(a) e^(a^2), from 0 to kErfcVanishes.
Value scaled_erfc(Value a) {
  const Value smooth =
      polynomial((a - 2) / (a + 2), {1.2769784F, -0.09276395F, -0.16603042F, 0.16405506F, -0.054214075F, -0.00806145F,
                                     0.008663137F, 0.0013282917F, -0.0012623772F, -0.00042332226F});
  return smooth / (a * 2 + 1);
}

Value erf(Value x) {
  const Value size = min(abs(x), kErfcVanishes), square = size * size;
  const Value far = with_sign_of(x, 1 - scaled_erfc(size) * exp(-square));
  const Value near = polynomial(square, {1.1283791F, -0.37612626F, 0.11283594F, -0.026854211F, 0.0051890872F,
                                         -0.00080168643F, 7.875875e-05F}) *
                     x;
  return select(size < 1, near, far);
}

Value erfc(Value x) {
  const Value size = min(abs(x), kErfcVanishes + 0.4);
  const Value high = rint(size * 256) * (1.0 / 256);  // its square is exact
  const Value scaled = scaled_erfc(size) * exp((high - size) * (high + size));
  const Value positive = scaled * exp(-high * high);
  return select(x < 0, 2 - positive, positive);
}

/// x times the logistic function of `slope` times `argument`.
Value gated(Value x, Value argument, double slope) { return x / (exp(argument * -slope) + 1); }

Value gelu(Value x) { return gated(x, (x * x * 0.044715 + 1) * x, 2 * std::numbers::sqrt2 * std::numbers::inv_sqrtpi); }

/// The vendor's piecewise quadratic.
Value faster_gelu_v2(Value x) {
  const Value gap = min(abs(x * 0.7071), 1.769) - 1.769;
  return (with_sign_of(x, gap * gap * -0.1444 + 0.5) + 0.5) * x;
}

Value power(Value base, Value exponent) {
  const Value size = abs(base);
  const Value logarithm = select(abs(exponent) > 0, ln(size), 0);
  const Value magnitude = select(equal(size, 1), size, exp(logarithm * exponent));
  const Value signed_result = select(equal(parity(exponent), 1), -magnitude, magnitude);
  const Value of_negative =
      select(equal(floor(exponent), exponent), signed_result, select(equal(size, kInfinity), magnitude, kNaN));
  // The reciprocal tells -0 from +0.
  return select(base < 0, of_negative, select(1 / base < 0, signed_result, magnitude));
}

/// By squaring. A negative exponent counts as its 31 low bits.
Value integer_power(Value base, Value exponent) {
  Value product = base.formula->constant(1, DType::I32);
  for (int bit = 0; bit < 31; ++bit) {
    const Value set = apply(Op::ShiftRight, apply(Op::ShiftLeft, view(exponent, DType::U32), 31 - bit), 31);
    product = product * ((base - 1) * view(set, DType::I32) + 1);
    base = base * base;
  }
  return product;
}

/// Exact while the quotient is below 2^44: each pass takes off a multiple of the divisor, as an error-free product.
Value fmod(Value x, Value y) {
  const auto top_half = [](Value value) {
    const Value bits = apply(Op::ShiftRight, view(value, DType::U32), 12);
    return view(apply(Op::ShiftLeft, bits, 12), DType::F32);
  };
  const Value divisor = abs(y), high = top_half(divisor), low = divisor - high;
  Value rest = abs(x);
  for (int pass = 0; pass < 2; ++pass) {
    const Value times = whole(rest / divisor, Rounding::Trunc), product = times * divisor;
    const Value times_high = top_half(times), times_low = times - times_high;
    Value error = times_high * high - product;
    error = error + times_high * low;
    error = error + times_low * high;
    error = error + times_low * low;
    rest = rest - product - error;
  }
  rest = select(rest < 0, rest + divisor, rest);
  rest = select(rest < divisor, rest, rest - divisor);
  return select(abs(x) < divisor, x, with_sign_of(x, rest));
}

Value exclusive_or(Value x, Value y) {
  const Value either = apply(Op::Or, x, y);
  return apply(Op::And, either, apply(Op::Not, apply(Op::And, x, y)));
}

Value evaluate(Function function, Value x, Value y, double parameter) {
  switch (function) {
    case Function::Log: return ln(x);
    case Function::Log2: return ln(x) * std::numbers::log2e;
    case Function::Log10: return ln(x) * std::numbers::log10e;
    case Function::Sin: return sin(x);
    case Function::Cos: return cos(x);
    case Function::Tan: return tan(x);
    case Function::Asin: return inverse_sine(x, false);
    case Function::Acos: return inverse_sine(x, true);
    case Function::Atan: return atan(x);
    case Function::Sinh: return sinh(x);
    case Function::Cosh: return half_exponentials(x, 1);
    case Function::Tanh: return tanh(x);
    case Function::Asinh: return asinh(x);
    case Function::Acosh: return acosh(x);
    case Function::Atanh: return atanh(x);
    case Function::Erf: return erf(x);
    case Function::Erfc: return erfc(x);
    case Function::Floor: return floor(x);
    case Function::Ceil: return whole(x, Rounding::Ceil);
    case Function::Round: return rint(x);
    case Function::Trunc: return whole(x, Rounding::Trunc);
    case Function::Frac: return x - whole(x, Rounding::Trunc);
    case Function::Sign: return select(abs(x) > 0, select(x < 0, x.formula->constant(-1), 1), 0);
    case Function::Sigmoid: return 1 / (exp(-x) + 1);
    case Function::Silu: return gated(x, x, 1);
    case Function::Swish: return gated(x, x, parameter);
    case Function::Gelu: return gelu(x);
    case Function::FasterGelu: return gated(x, x, 1.702);
    case Function::FasterGeluV2: return faster_gelu_v2(x);
    case Function::GeGLU: return gelu(y) * x;
    case Function::SwiGLU: return gated(y, y, parameter) * x;
    case Function::ReGlu: return max(y, 0) * x;
    case Function::Power: return x.dtype == DType::I32 ? integer_power(x, y) : power(x, y);
    case Function::Fmod: return fmod(x, y);
    case Function::Xor: return exclusive_or(x, y);
  }
  JUMAR_FAIL("no such function");
}

DTypes dtypes_of(Function function) {
  if (function == Function::Xor) return {DType::I16, DType::U16};
  if (function == Function::Power) return kFloats | DTypes{DType::I32};
  return function == Function::ReGlu ? kFloats | DTypes{DType::BF16} : kFloats;
}

}  // namespace

void map(const Context& context, Function function, const Place& dst, const Argument& x, const Argument& y,
         int64_t count, double parameter) {
  run_call(context, [&](Workspace& workspace) {
    workspace.require(dst, dtypes_of(function));
    const DType dtype = is_float(dtype_of(dst)) && function != Function::Log ? DType::F32 : dtype_of(dst);
    Formula formula;
    const auto value_of = [&](const Argument& argument) {
      if (argument.tensor == nullptr) return formula.constant(argument.scalar, dtype);
      return convert(formula.raw({*argument.tensor}), dtype);
    };
    const Value first = value_of(x);
    workspace.store(evaluate(function, first, value_of(y), parameter), {dst}, {1, count});
  });
}

}  // namespace jumar::library
