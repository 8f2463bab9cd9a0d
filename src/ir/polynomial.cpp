#include "ir/polynomial.h"

#include <algorithm>
#include <map>

namespace jumar::ir {
namespace {

/// Sorted indices into the table of factors; none for the constant term.
using Monomial = std::vector<size_t>;
/// No coefficient is 0.
using Polynomial = std::map<Monomial, int64_t>;

/// Larger products stay whole, so that the work is bounded and no coefficient overflows.
constexpr size_t kMaxTerms = 64;
constexpr int64_t kMaxCoefficient = int64_t{1} << 31;

void add_term(Polynomial& sum, const Monomial& monomial, int64_t coefficient) {
  sum[monomial] += coefficient;
  if (sum[monomial] == 0) sum.erase(monomial);
}

bool is_small(const Polynomial& polynomial) {
  return std::ranges::all_of(
      polynomial, [](const auto& term) { return std::abs(term.second) < kMaxCoefficient / int64_t{kMaxTerms}; });
}

class Gatherer {
 public:
  Polynomial expand(const Expr& expr) {
    std::optional<Polynomial> expanded = try_expand(expr);
    if (expanded) return *expanded;
    const auto index = static_cast<size_t>(std::find(factors_.begin(), factors_.end(), expr) - factors_.begin());
    if (index == factors_.size()) factors_.push_back(expr);
    return {{{index}, 1}};
  }

  Expr rebuild(const Polynomial& polynomial, DType dtype) const {
    Expr sum = constant(dtype, 0);
    for (const bool adding : {true, false}) {
      // The constant term sorts first and reads best last.
      for (auto term = polynomial.rbegin(); term != polynomial.rend(); ++term) {
        if ((term->second > 0) != adding) continue;
        Expr product = constant(dtype, 1);
        for (const size_t factor : term->first) product = product * cast(dtype, factors_[factor]);
        product = product * constant(dtype, std::abs(term->second));
        sum = adding ? sum + product : sum - product;
      }
    }
    return sum;
  }

 private:
  std::optional<Polynomial> try_expand(const Expr& expr) {
    switch (expr.kind()) {
      case ExprKind::Const: {
        const int64_t value = expr.as_int().value_or(kMaxCoefficient);
        if (value <= -kMaxCoefficient || value >= kMaxCoefficient) return std::nullopt;
        return value == 0 ? Polynomial{} : Polynomial{{{}, value}};
      }
      case ExprKind::Cast:
        if (expr.dtype() == DType::I64 && expr[0].dtype() == DType::I32) return expand(expr[0]);
        return std::nullopt;
      case ExprKind::Add:
      case ExprKind::Sub: {
        Polynomial sum = expand(expr[0]);
        const int64_t sign = expr.kind() == ExprKind::Add ? 1 : -1;
        for (const auto& [monomial, coefficient] : expand(expr[1])) add_term(sum, monomial, sign * coefficient);
        return sum;
      }
      case ExprKind::Mul: {
        const Polynomial left = expand(expr[0]);
        return multiply(left, expand(expr[1]));
      }
      case ExprKind::Div:
      case ExprKind::Mod: return divide_exactly(expr);
      default: return std::nullopt;
    }
  }

  static std::optional<Polynomial> multiply(const Polynomial& left, const Polynomial& right) {
    if (left.size() * right.size() > kMaxTerms || !is_small(left) || !is_small(right)) return std::nullopt;
    Polynomial product;
    for (const auto& [a, a_coefficient] : left) {
      for (const auto& [b, b_coefficient] : right) {
        Monomial monomial(a.size() + b.size());
        std::merge(a.begin(), a.end(), b.begin(), b.end(), monomial.begin());
        add_term(product, monomial, a_coefficient * b_coefficient);
      }
    }
    return product;
  }

  std::optional<Polynomial> divide_exactly(const Expr& expr) {
    const int64_t divisor = expr[1].as_int().value_or(0);
    if (divisor <= 0) return std::nullopt;
    Polynomial quotient = expand(expr[0]);
    for (auto& [monomial, coefficient] : quotient) {
      if (coefficient % divisor != 0) return std::nullopt;
      coefficient /= divisor;
    }
    return expr.kind() == ExprKind::Div ? quotient : Polynomial{};
  }

  std::vector<Expr> factors_;
};

}  // namespace

Expr gather_terms(const Expr& expr) {
  Gatherer gatherer;
  return gatherer.rebuild(gatherer.expand(expr), expr.dtype());
}

}  // namespace jumar::ir
