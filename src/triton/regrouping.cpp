/// Makes addresses with quotients, remainders and falling strides linear, where that can be done.
#include <algorithm>
#include <numeric>

#include "ir/walk.h"
#include "triton/access.h"
#include "triton/operations.h"

namespace jumar::triton {

using namespace ir;
using passes::Linear;

namespace {

Linear base_of(const Trace& trace, const Wrap& wrap) {
  Linear base = passes::linearize_index(wrap.dividend);
  base.take(trace.axis(wrap.axis));
  return base;
}

std::optional<Wrap> as_wrap(const Trace& trace, const Expr& expr) {
  const bool divides = expr.kind() == ExprKind::Div || expr.kind() == ExprKind::Mod;
  if (!divides || !passes::is_index_type(expr.dtype()) || trace.varies(expr[1])) return std::nullopt;
  for (const auto& [atom, factor] : passes::linearize_index(expr[0]).terms) {
    const std::optional<int> axis = trace.as_axis(atom);
    if (!axis || factor != 1) continue;
    Wrap wrap{expr[0], expr[1], *axis};
    if (!trace.varies_along(base_of(trace, wrap).to_expr(), *axis)) return wrap;
  }
  return std::nullopt;
}

/// The longest length such that wraps happen only at its multiples.
int64_t period_of(const Trace& trace, const Wrap& wrap) {
  int64_t period = wrap.divisor.as_int().value_or(0);
  const Linear base = base_of(trace, wrap);
  if (period <= 0 || !trace.is_natural(base.to_expr(DType::I64))) return 1;
  period = std::gcd(period, base.constant);
  for (const auto& [atom, factor] : base.terms) period = std::gcd(period, factor * trace.bounds.alignment(atom));
  return period;
}

/// The quotient or remainder `expr`, of a block that does not straddle a multiple.
Expr flattened(const Trace& trace, const Wrap& wrap, const Expr& expr) {
  const Expr at_start = trace.bounds.simplify(with_args(expr, {base_of(trace, wrap).to_expr(expr.dtype()), expr[1]}));
  return expr.kind() == ExprKind::Div ? at_start : at_start + cast(expr.dtype(), trace.axis(wrap.axis));
}

/// Those that decide an address directly, not by way of a table.
std::vector<Wrap> wraps_in(const Trace& trace, const Expr& expr) {
  std::vector<Wrap> wraps;
  visit(expr, [&](const Expr& e) {
    if (const std::optional<Wrap> wrap = as_wrap(trace, e)) wraps.push_back(*wrap);
  });
  return wraps;
}

}  // namespace

Value Regrouping::apply(const Trace& trace, Value value) const {
  Exprs coordinates(value.shape.size());
  if (kind == Kind::Reverse) {
    coordinates[axis] = (value.shape[axis] - 1) - trace.axis(axis);
  } else {
    coordinates[axis] = trace.axis(axis) * length + trace.axis(axis + 1);
    for (int later = axis + 1; later < value.rank(); ++later) coordinates[later] = trace.axis(later + 1);
    value.shape[axis] /= length;
    value.shape.insert(value.shape.begin() + axis + 1, length);
  }
  value.element = trace.at(value.element, coordinates);
  return value;
}

Value Regrouping::undo(Trace& trace, Value value) const {
  if (kind == Kind::Reverse) return apply(trace, std::move(value));
  Shape shape = value.shape;
  shape[axis] *= length;
  shape.erase(shape.begin() + axis + 1);
  return reshape(trace, std::move(value), shape);
}

Expr Wrap::is_absent(const Trace& trace, const Shape& shape) const {
  const Expr base = base_of(trace, *this).to_expr(dividend.dtype());
  return both(less(-1, base), less(base % divisor + (shape[axis] - 1), divisor));
}

Value Wrap::without(const Trace& trace, Value value) const {
  value.element = rewrite(value.element, [&](const Expr& e) {
    return as_wrap(trace, e) && e[0] == dividend && e[1] == divisor ? flattened(trace, *this, e) : e;
  });
  return value;
}

Value unwrapped(const Trace& trace, Value value) {
  value.element = rewrite(value.element, [&](const Expr& e) {
    const std::optional<Wrap> wrap = as_wrap(trace, e);
    if (!wrap) return e;
    const int64_t extent = value.shape[wrap->axis];
    const bool never = period_of(trace, *wrap) >= extent || trace.bounds.proves(wrap->is_absent(trace, value.shape));
    return never ? flattened(trace, *wrap, e) : e;
  });
  return value;
}

std::optional<Regrouping> find_regrouping(const Trace& trace, const Value& pointers) {
  for (const Wrap& wrap : wraps_in(trace, pointers.element)) {
    const int64_t extent = pointers.shape[wrap.axis];
    const int64_t length = std::gcd(period_of(trace, wrap), extent);
    if (length > 1 && length < extent && pointers.rank() < kMaxRank)
      return Regrouping{Regrouping::Kind::Split, wrap.axis, length};
  }
  for (const auto& [atom, factor] : passes::linearize_index(pointers.element).terms) {
    if (const std::optional<int> axis = trace.as_axis(atom); axis && factor < 0)
      return Regrouping{Regrouping::Kind::Reverse, *axis};
  }
  return std::nullopt;
}

std::optional<Wrap> find_rare_wrap(Trace& trace, const Value& pointers) {
  std::optional<Wrap> found;
  for (const Wrap& wrap : wraps_in(trace, pointers.element)) {
    trace.wish_constant(wrap.divisor);
    const Expr is_absent = trace.bounds.simplify(wrap.is_absent(trace, pointers.shape));
    const bool is_long = trace.bounds.range(wrap.divisor).max > pointers.shape[wrap.axis];
    if (!found && is_long && !trace.varies(is_absent) && !is_absent.is(0)) found = wrap;
  }
  return found;
}

}  // namespace jumar::triton
