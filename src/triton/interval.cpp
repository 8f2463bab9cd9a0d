#include "triton/interval.h"

#include <algorithm>

#include "ir/walk.h"

namespace jumar::triton {

using namespace ir;
using passes::Linear;

namespace {

/// Where `slope * axis + rest < 0`.
Interval below_zero(int64_t slope, const Expr& rest, int64_t extent) {
  const DType dtype = rest.dtype();
  const auto number = [&](int64_t value) { return constant(dtype, value); };
  const auto clamped = [&](const Expr& index) { return cast(DType::I32, max(min(index, number(extent)), number(0))); };
  // A quotient that truncates upwards is negative or 0, and so clamped to 0 either way.
  if (slope > 0) return {0, clamped((number(slope - 1) - rest) / number(slope))};
  return {clamped((rest + number(-slope)) / number(-slope)), extent};
}

}  // namespace

std::optional<Interval> solve(const Trace& trace, const Expr& condition, int axis, int64_t extent) {
  const ExprKind kind = condition.kind();
  if (!is_comparison(kind) || kind == ExprKind::Ne || !passes::is_index_type(condition[0].dtype())) return std::nullopt;
  Linear difference = passes::linearize_index(condition[0]);
  difference.add(passes::linearize_index(condition[1]), -1);
  const int64_t slope = difference.take(trace.axis(axis));
  const auto is_tangled = [&](const Linear::Term& term) { return trace.varies_along(term.atom, axis); };
  if (slope == 0 || std::ranges::any_of(difference.terms, is_tangled)) return std::nullopt;

  const bool is_wide = condition[0].dtype() == DType::I64 || std::abs(difference.constant) > kMaxElements * 1024;
  const auto where = [&](int64_t sign, int64_t slack) {
    Linear rest{.constant = -slack};
    rest.add(difference, sign);
    return below_zero(sign * slope, rest.to_expr(is_wide ? DType::I64 : DType::I32), extent);
  };
  switch (kind) {
    case ExprKind::Lt: return where(1, 0);
    case ExprKind::Le: return where(1, 1);
    case ExprKind::Gt: return where(-1, 0);
    case ExprKind::Ge: return where(-1, 1);
    default: {
      const Interval a = where(1, 1);
      const Interval b = where(-1, 1);
      return slope > 0 ? Interval{b.begin, a.end} : Interval{a.begin, b.end};
    }
  }
}

Expr tighten(Trace& trace, const Expr& condition, const Shape& shape) {
  Axes axes = long_axes(shape);
  std::erase_if(axes, [&](int axis) { return !trace.varies_along(condition, axis); });
  if (axes.size() != 1 || condition.kind() == ExprKind::Eq) return condition;
  const int64_t extent = shape[axes[0]];
  const std::optional<Interval> interval = solve(trace, condition, axes[0], extent);
  if (!interval) return condition;
  const Expr begin = trace.bind(interval->begin);
  const Expr end = trace.bind(interval->end);
  if (begin.is(extent) || end.is(0)) return constant(DType::Bool, 0);
  if (!end.is(extent)) return less(trace.axis(axes[0]), end);
  return begin.is(0) ? constant(DType::Bool, 1) : apply(ExprKind::Ge, {trace.axis(axes[0]), begin});
}

}  // namespace jumar::triton
