#include "passes/analysis/linear.h"

#include <algorithm>

namespace jumar::passes {

using namespace ir;

namespace {

int64_t wrapping_product(int64_t a, int64_t b) { return static_cast<int64_t>(uint64_t(a) * uint64_t(b)); }
int64_t wrapping_sum(int64_t a, int64_t b) { return static_cast<int64_t>(uint64_t(a) + uint64_t(b)); }

void collect(const Expr& expr, int64_t factor, bool through_casts, Linear& sum) {
  const auto descend = [&](const Expr& part, int64_t by) {
    collect(part, wrapping_product(factor, by), through_casts, sum);
  };
  const ExprKind kind = expr.kind();
  if (const std::optional<int64_t> value = expr.as_int()) {
    sum.constant = wrapping_sum(sum.constant, wrapping_product(*value, factor));
  } else if (!is_index_type(expr.dtype())) {
    sum.add(expr, factor);
  } else if (kind == ExprKind::Add || kind == ExprKind::Sub) {
    descend(expr[0], 1);
    descend(expr[1], kind == ExprKind::Add ? 1 : -1);
  } else if (kind == ExprKind::Neg) {
    descend(expr[0], -1);
  } else if (kind == ExprKind::Mul && expr[1].as_int()) {
    descend(expr[0], *expr[1].as_int());
  } else if (kind == ExprKind::Mul && expr[0].as_int()) {
    descend(expr[1], *expr[0].as_int());
  } else if (kind == ExprKind::Cast && through_casts && is_index_type(expr[0].dtype())) {
    descend(expr[0], 1);
  } else {
    sum.add(expr, factor);
  }
}

}  // namespace

void Linear::add(const Expr& atom, int64_t factor) {
  const auto same = std::ranges::find_if(terms, [&](const Term& term) { return term.atom == atom; });
  if (same == terms.end()) {
    if (factor != 0) terms.push_back({atom, factor});
    return;
  }
  same->factor = wrapping_sum(same->factor, factor);
  if (same->factor == 0) terms.erase(same);
}

void Linear::add(const Linear& other, int64_t factor) {
  for (const Term& term : other.terms) add(term.atom, wrapping_product(term.factor, factor));
  constant = wrapping_sum(constant, wrapping_product(other.constant, factor));
}

int64_t Linear::take(const Expr& atom) {
  for (const Term& term : terms) {
    if (term.atom != atom) continue;
    const int64_t factor = term.factor;
    add(atom, wrapping_product(factor, -1));
    return factor;
  }
  return 0;
}

Expr Linear::to_expr(DType dtype) const {
  Expr sum = ir::constant(dtype, 0);
  for (const auto& [atom, factor] : terms) {
    if (factor > 0) sum = sum + cast(dtype, atom) * ir::constant(dtype, factor);
  }
  if (constant > 0 || sum.is(0)) sum = sum + ir::constant(dtype, constant);
  const bool constant_pending = constant < 0 && !sum.as_int();
  for (const auto& [atom, factor] : terms) {
    if (factor < 0) sum = sum - cast(dtype, atom) * ir::constant(dtype, wrapping_product(factor, -1));
  }
  return constant_pending ? sum - ir::constant(dtype, wrapping_product(constant, -1)) : sum;
}

Linear linearize(const Expr& expr) {
  Linear sum;
  collect(expr, 1, false, sum);
  return sum;
}

Linear linearize_index(const Expr& expr) {
  Linear sum;
  collect(expr, 1, true, sum);
  return sum;
}

}  // namespace jumar::passes
