#include "ir/walk.h"
#include "passes/analysis/layout.h"
#include "passes/lowering/evaluator.h"
#include "support/arithmetic.h"

namespace jumar::passes {

using namespace ir;

namespace {

CompareMode compare_mode(ExprKind kind, bool swapped) {
  switch (kind) {
    case ExprKind::Lt: return swapped ? CompareMode::GT : CompareMode::LT;
    case ExprKind::Le: return swapped ? CompareMode::GE : CompareMode::LE;
    case ExprKind::Gt: return swapped ? CompareMode::LT : CompareMode::GT;
    case ExprKind::Ge: return swapped ? CompareMode::LE : CompareMode::GE;
    default: return CompareMode::EQ;
  }
}

}  // namespace

/// Compare works in whole repeats, of either width.
int64_t Evaluator::mask_bits() const { return round_up(max_rows_ * pitch_, repeat_elements(DType::F16)); }

bool Evaluator::is_dense(const Rows& rows) const {
  return !rows.is_splat && (!row_ || (rows.row_stride == pitch_ && (rows.is_temporary || shape_.lanes.is(pitch_))));
}

/// `expr` laid out as a temporary is, with at least `readable` elements from its start.
Rows Evaluator::dense(const Expr& expr, int64_t readable) {
  const bool is_ready = expr.kind() == ExprKind::Load && !is_uniform(expr) &&
                        (readable == 0 || (shape_.rows * shape_.lanes).is(readable));
  if (is_ready) {
    if (Rows rows = tile(expr); is_dense(rows)) return rows;
  }
  return tile(expr, temporary(expr.dtype(), readable));
}

BufferId Evaluator::compare(const Expr& comparison) {
  const bool swapped = is_uniform(comparison[0]);
  const Expr& b = comparison[swapped ? 0 : 1];
  const Element a = start_of(dense(comparison[swapped ? 1 : 0], mask_bits()));
  const BufferId bits = w_.scratch("mask", DType::U8, {mask_bits() / 8});
  Fields fields = {{vec::kMask, mask_bits()}, {vec::kMode, choice(compare_mode(comparison.kind(), swapped))}};
  if (is_uniform(b)) {
    fields.emplace_back(vec::kScalar, w_.let("scalar", scalarised(b)));
    w_.instr(Op::CompareScalar, {{bits, {0}}, a}, fields);
  } else {
    w_.instr(Op::Compare, {{bits, {0}}, a, start_of(dense(b, mask_bits()))}, fields);
  }
  return bits;
}

/// A comparison of a row with a column, as of a causal mask's indices. Compare needs both as whole tiles, whereas a
/// subtraction broadcasts; and the difference of two finite floats has the right sign.
std::optional<Expr> Evaluator::by_difference(const Expr& comparison) const {
  const auto is_line = [&](const Expr& e) {
    return row_ && uses(e, *row_) != uses(e, lane_) && is_exact_in_float(e, w_.bounds);
  };
  if (!is_line(comparison[0]) || !is_line(comparison[1])) return std::nullopt;
  return apply(comparison.kind(), {cast(DType::F32, comparison[0]) - cast(DType::F32, comparison[1]), 0});
}

BufferId Evaluator::mask(const Expr& condition) {
  const ExprKind kind = condition.kind();
  const auto is_nonzero = [&](const Expr& value) {
    return mask(apply(ExprKind::Ne, {value, constant(value.dtype(), 0)}));
  };
  const auto by_scalar_unit = [&] {
    const Expr flags = select(condition, constant(DType::F32, 1), constant(DType::F32, 0));
    return is_nonzero(
        element_of(is_uniform(flags) ? uniform(flags, temporary(DType::F32)) : by_scalar_loops(flags, {})));
  };
  if (is_uniform(condition)) return by_scalar_unit();

  if (is_comparison(kind)) {
    if (const std::optional<Expr> other = by_difference(condition)) return mask(*other);
    if (kind != ExprKind::Ne && compares(condition[0].dtype(), compare_mode(kind, false))) return compare(condition);
    const std::optional<Expr> other = expand_comparison(condition, w_.bounds, sharing());
    return other ? mask(*other) : by_scalar_unit();
  }
  if (kind == ExprKind::Not && condition[0].kind() == ExprKind::Not) return mask(condition[0][0]);
  if (kind == ExprKind::Cast) return is_nonzero(condition[0]);
  if (kind == ExprKind::Load) return is_nonzero(bitcast(DType::U8, condition));
  const bool combines =
      kind == ExprKind::Not || ((kind == ExprKind::And || kind == ExprKind::Or) && !may_fault(condition[1]));
  if (!combines) return by_scalar_unit();

  std::vector<Element> operands;
  for (const Expr& part : condition->args) operands.push_back({flat_view(w_.kernel, mask(part), DType::U16), {0}});
  const BufferId bits = w_.scratch("mask", DType::U8, {mask_bits() / 8});
  operands.insert(operands.begin(), {flat_view(w_.kernel, bits, DType::U16), {0}});
  const Op binary = kind == ExprKind::And ? Op::And : Op::Or;
  w_.instr(kind == ExprKind::Not ? Op::Not : binary, operands, {{vec::kMask, mask_bits() / 16}});
  return bits;
}

Rows Evaluator::choose(const Expr& selection, const Target& into) {
  const DType dtype = selection.dtype();
  const Expr& condition = selection[0];
  if (is_uniform(condition)) {
    Rows result = destination(dtype, into);
    const auto arm = [&](const Expr& value) {
      const size_t outside = known_.size();
      tile(value, result);
      known_.resize(outside);
    };
    w_.when(scalarised(condition), [&] { arm(selection[1]); }, [&] { arm(selection[2]); });
    return result;
  }
  if (size_of(dtype) == 8 || may_fault(selection[1]) || may_fault(selection[2]))
    return by_scalar_loops(selection, into);
  if (condition.kind() == ExprKind::Not) return choose(select(condition[0], selection[2], selection[1]), into);
  if (!spec_of(Op::Select).dtypes.contains(dtype)) {
    // Select moves bits, so any dtype of a float's size can pass as that float.
    const DType carrier = size_of(dtype) == 4 ? DType::F32 : DType::F16;
    const auto as = [&](DType to, const Expr& e) { return size_of(dtype) == 1 ? cast(to, e) : bitcast(to, e); };
    return tile(as(dtype, select(condition, as(carrier, selection[1]), as(carrier, selection[2]))), into);
  }

  std::vector<Element> operands = {{mask(condition), {0}}, start_of(dense(selection[1], 0))};
  Fields fields = {{vec::kMask, max((shape_.rows - 1) * pitch_ + shape_.lanes, 0)}};
  const bool with_scalar = is_uniform(selection[2]);
  if (with_scalar) {
    fields.emplace_back(vec::kScalar, w_.let("scalar", scalarised(selection[2])));
  } else {
    operands.push_back(start_of(dense(selection[2], 0)));
    fields.emplace_back(vec::kMode, choice(SelectMode::ConsumeMask));
  }
  Rows result = destination(dtype, into && is_dense(*into) ? into : std::nullopt);
  operands.insert(operands.begin(), start_of(result));
  w_.instr(with_scalar ? Op::SelectScalar : Op::Select, operands, fields);
  return result;
}

}  // namespace jumar::passes
