/// Triton's operations with C++'s operators, for the library functions that are made of them.
#pragma once

#include <concepts>
#include <functional>

#include "triton/operations.h"

namespace jumar::triton {

/// An expression that is not traced until it is computed. Tracing appends code, and C++ leaves the order of operands
/// to the compiler, so operators that traced at once would give another kernel with each.
class Formula {
 public:
  using Steps = std::function<Value(Trace&)>;

  explicit Formula(Steps steps) : steps_(std::move(steps)) {}
  Formula(const Value& value);
  /// Numbers take the dtype of what they are combined with, as Python's do.
  Formula(double number);
  template <std::integral Integer>
  Formula(Integer number) : Formula(literal(number)) {}

  friend Value compute(Trace& trace, const Formula& formula);

 private:
  static Value literal(int64_t number);

  Steps steps_;
};

/// Traces it from left to right, anew each time.
inline Value compute(Trace& trace, const Formula& formula) { return formula.steps_(trace); }

/// `operation` as `unary` and `binary` take it. It must outlive the formula.
Formula applied(std::string_view operation, const Formula& x);
Formula applied(std::string_view operation, const Formula& a, const Formula& b);
Formula where(const Formula& condition, const Formula& a, const Formula& b);
Formula as(DType dtype, const Formula& x);
Formula bits_as(DType dtype, const Formula& x);

inline Formula operator-(const Formula& x) { return applied("neg", x); }
inline Formula operator+(const Formula& a, const Formula& b) { return applied("+", a, b); }
inline Formula operator-(const Formula& a, const Formula& b) { return applied("-", a, b); }
inline Formula operator*(const Formula& a, const Formula& b) { return applied("*", a, b); }
inline Formula operator/(const Formula& a, const Formula& b) { return applied("/", a, b); }
inline Formula operator%(const Formula& a, const Formula& b) { return applied("%", a, b); }
inline Formula operator<<(const Formula& a, const Formula& b) { return applied("<<", a, b); }
inline Formula operator>>(const Formula& a, const Formula& b) { return applied(">>", a, b); }
inline Formula operator&(const Formula& a, const Formula& b) { return applied("&", a, b); }
inline Formula operator|(const Formula& a, const Formula& b) { return applied("|", a, b); }
inline Formula operator^(const Formula& a, const Formula& b) { return applied("^", a, b); }
inline Formula operator==(const Formula& a, const Formula& b) { return applied("==", a, b); }
inline Formula operator!=(const Formula& a, const Formula& b) { return applied("!=", a, b); }
inline Formula operator<(const Formula& a, const Formula& b) { return applied("<", a, b); }
inline Formula operator>(const Formula& a, const Formula& b) { return applied("<", b, a); }

}  // namespace jumar::triton
