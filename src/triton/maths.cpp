#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>

#include "support/check.h"
#include "support/text.h"
#include "triton/formula.h"
#include "triton/library.h"

namespace jumar::triton {
namespace {

using enum DType;
using std::numbers::ln10;
using std::numbers::ln2;
using std::numbers::pi;
constexpr double kInfinity = std::numeric_limits<double>::infinity();

Formula abs(const Formula& x) { return applied("abs", x); }
Formula exp(const Formula& x) { return applied("exp", x); }
Formula log(const Formula& x) { return applied("log", x); }
Formula sqrt(const Formula& x) { return applied("sqrt", x); }

/// Another of the functions of this file.
Formula call(std::string_view name, const std::vector<Formula>& formulas) {
  return Formula([=](Trace& trace) {
    Values arguments;
    for (const Formula& formula : formulas) arguments.push_back(compute(trace, formula));
    return call_maths(trace, name, arguments);
  });
}
Formula log1p(const Formula& x) { return call("log1p", {x}); }
Formula atan(const Formula& x) { return call("atan", {x}); }
Formula signbit(const Formula& x) { return call("signbit", {x}); }
Formula copysign(const Formula& x, const Formula& y) { return call("copysign", {x, y}); }

/// The formulas of one call, whose arguments are `x`, `y` and `z`. What is used twice is computed once, with `now`.
struct Maths {
  Trace& trace;
  Value x, y, z;

  Value now(const Formula& formula) const { return compute(trace, formula); }

  Formula log_of_one_more() const {
    const Value near = now(x + 1);  // dividing by what was really added makes up for its rounding
    return where((near == 1) | (x > 0x1p24), where(near == 1, x, log(x)), log(near) * (x / (near - 1)));
  }

  Formula exp_less_one() const {
    const Value half = now(applied("tanh", x * 0.5));
    return where(abs(x) < 0.5, 2 * half / (1 - half), exp(x) - 1);
  }

  Formula hypotenuse() const {
    const Value large = now(applied("max", abs(x), abs(y)));
    const Value small = now(applied("min", abs(x), abs(y)));
    const Value ratio = now(where(small == large, 1.0, small / large));
    return where((large > 1e-15) & (large < 1e15), sqrt(x * x + y * y), large * sqrt(1 + ratio * ratio));
  }

  Formula arctangent() const {
    Value small = now(applied("min", abs(x), 1 / abs(x)));
    for (int halving = 0; halving < 2; ++halving)  // of the angle, until a short series is enough
      small = now(small / (1 + sqrt(1 + small * small)));
    const Value square = now(small * small);
    const Value angle =
        now(4 * small * (1 + square * (-1.0 / 3 + square * (1.0 / 5 + square * (-1.0 / 7 + square / 9)))));
    return copysign(where(abs(x) > 1, pi / 2 - angle, angle), x);
  }

  /// Of the point that is `x` up and `y` across.
  Formula angle_of_point() const {
    const Value angle = now(atan(where(abs(y) == abs(x), where(x == 0, 0.0, 1.0), abs(x / y))));
    return copysign(where(signbit(y), pi - angle, angle), x);
  }

  Formula inverse_sinh() const {
    const Value size = now(abs(x));
    return copysign(where(size > 1e4, log(size) + ln2, log1p(size + x * x / (1 + sqrt(1 + x * x)))), x);
  }

  /// Stirling's series at `x + 6`, and the reflection formula below one half.
  Formula log_gamma() const {
    const Value near = now(where(x < 0.5, 1 - x, x));
    const Value far = now(near + 6);
    Formula steps = 0;
    for (int step = 0; step < 3; ++step) steps = steps + log((near + step) * (near + 5 - step));
    const Formula series =
        (far - 0.5) * log(far) - far + std::log(2 * pi) / 2 + (1.0 / 12 - 1 / (360 * far * far)) / far;
    const Value value = now(series - steps);
    const Value sine = now(abs(applied("sin", pi * (x - applied("rint", x)))));
    return where(x < 0.5, log(pi / sine) - value, value);
  }

  Formula gamma() const {
    return where((x < 0) & (applied("floor", x) % 2 != 0), -1.0, 1.0) * exp(call("lgamma", {x}));
  }

  /// Winitzki's approximation, which Newton's method improves where `erf` can still tell its arguments apart.
  Formula inverse_erf() const {
    constexpr double kFit = 0.147;
    const Value logarithm = now(log1p(-x) + log1p(x));
    const Value middle = now(2 / (pi * kFit) + logarithm / 2);
    const Value rough = now(copysign(sqrt(applied("max", sqrt(middle * middle - logarithm / kFit) - middle, 0)), x));
    Value close = rough;
    for (int step = 0; step < 2; ++step)
      close = now(close - (applied("erf", close) - x) * exp(close * close) * (std::sqrt(pi) / 2));
    return where(abs(x) < 0.99999, close, rough);
  }

  /// The power series, and from 20 on the asymptotic one.
  Formula bessel_i0() const {
    const Value quarter = now(x * x / 4);
    Value series = now(as(F32, 1.0));
    for (int k = 24; k > 0; --k) series = now(1 + series * quarter * (1.0 / (k * k)));
    const Value inverse = now(1 / (8 * abs(x)));
    const Value tail =
        now(exp(abs(x)) / sqrt(2 * pi * abs(x)) * (1 + inverse * (1 + inverse * (4.5 + inverse * 37.5))));
    return where(abs(x) < 20, series, tail);
  }

  Formula next_after() const {
    const DType whole = size_of(x.dtype()) == 2 ? I16 : I32;
    const Value step = now(as(whole, where((y > x) == (x > 0), 1, -1)));
    const Value tiny = now(copysign(bits_as(x.dtype(), as(whole, 1)), y));
    const Value moved = now(where(x == 0, tiny, bits_as(x.dtype(), bits_as(whole, x) + step)));
    const Formula either_is_nan = call("isnan", {x}) | call("isnan", {y});
    return where(either_is_nan, std::numeric_limits<double>::quiet_NaN(), where(x == y, y, moved));
  }
};

enum class Kind : uint8_t {
  Real,    ///< Computed in float32, and rounded to the dtype of the first block.
  Test,    ///< Of a float32; it gives a mask.
  OnBits,  ///< Its arguments keep their dtypes.
};

struct Function {
  std::string_view name;
  int arguments;
  Formula (*formula)(const Maths&);
  Kind kind = Kind::Real;
};

using M = const Maths&;
constexpr Function kFunctions[] = {
    {"fma", 3, [](M m) { return m.x * m.y + m.z; }},
    {"exp2", 1, [](M m) { return exp(m.x * ln2); }},
    {"expm1", 1, [](M m) { return m.exp_less_one(); }},
    {"log2", 1, [](M m) { return log(m.x) / ln2; }},
    {"log10", 1, [](M m) { return log(m.x) / ln10; }},
    {"log1p", 1, [](M m) { return m.log_of_one_more(); }},
    {"hypot", 2, [](M m) { return m.hypotenuse(); }},
    {"tan", 1, [](M m) { return applied("sin", m.x) / applied("cos", m.x); }},
    {"asin", 1, [](M m) { return atan(m.x / sqrt((1 - m.x) * (1 + m.x))); }},
    {"acos", 1, [](M m) { return 2 * atan(sqrt((1 - m.x) / (1 + m.x))); }},
    {"atan", 1, [](M m) { return m.arctangent(); }},
    {"atan2", 2, [](M m) { return m.angle_of_point(); }},
    {"sinh", 1, [](M m) { return (call("expm1", {m.x}) - call("expm1", {-m.x})) * 0.5; }},
    {"cosh", 1, [](M m) { return (exp(m.x) + exp(-m.x)) * 0.5; }},
    {"asinh", 1, [](M m) { return m.inverse_sinh(); }},
    {"acosh", 1, [](M m) { return where(m.x > 1e4, log(m.x) + ln2, log1p(m.x - 1 + sqrt(m.x - 1) * sqrt(m.x + 1))); }},
    {"atanh", 1, [](M m) { return (log1p(m.x) - log1p(-m.x)) * 0.5; }},
    {"gamma", 1, [](M m) { return m.gamma(); }},
    {"lgamma", 1, [](M m) { return m.log_gamma(); }},
    {"erfinv", 1, [](M m) { return m.inverse_erf(); }},
    {"cyl_bessel_i0", 1, [](M m) { return m.bessel_i0(); }},
    {"copysign", 2, [](M m) { return where(signbit(m.y), -abs(m.x), abs(m.x)); }},
    {"nextafter", 2, [](M m) { return m.next_after(); }, Kind::OnBits},
    {"isnan", 1, [](M m) { return m.x != m.x; }, Kind::Test},  // NOLINT(misc-redundant-expression)
    {"isinf", 1, [](M m) { return abs(m.x) == kInfinity; }, Kind::Test},
    {"isfinite", 1, [](M m) { return abs(m.x) < kInfinity; }, Kind::Test},
    {"signbit", 1, [](M m) { return bits_as(I32, m.x) < 0; }, Kind::Test},
};

}  // namespace

Value call_maths(Trace& trace, std::string_view name, const Values& arguments) {
  const Function* function = std::ranges::find(kFunctions, name, &Function::name);
  JUMAR_CHECK(function != std::end(kFunctions), "there is no function ", name);
  if (std::ssize(arguments) != function->arguments) {
    refuse(Code::BadArgument,
           cat('`', name, "` takes ", plural(function->arguments, "argument"), ", not ", arguments.size()),
           "give it a block or a number for each");
  }
  std::array<Value, 3> operands;
  for (size_t i = 0; i < arguments.size(); ++i) {
    const Value& argument = arguments[i];
    if (!argument.is_literal && (argument.tensor || !is_float(argument.dtype()))) {
      refuse(Code::UnsupportedDtype,
             cat("Expected dtype fp16/fp32/bf16, but got ", argument.tensor ? "a pointer" : name_of(argument.dtype())),
             "convert the operand with `.to(tl.float32)`");
    }
    operands[i] = function->kind == Kind::OnBits ? argument : convert(trace, argument, F32);
  }
  const Formula result = function->formula({trace, operands[0], operands[1], operands[2]});
  const auto block = std::ranges::find(arguments, false, &Value::is_literal);
  return compute(trace,
                 function->kind == Kind::Test ? result : as(block == arguments.end() ? F32 : block->dtype(), result));
}

}  // namespace jumar::triton
