#include "passes/lowering/evaluator.h"

#include <algorithm>

#include "ir/walk.h"
#include "passes/analysis/layout.h"
#include "passes/lowering/maps.h"
#include "support/arithmetic.h"
#include "support/text.h"

namespace jumar::passes {

using namespace ir;

namespace {

/// The instructions for a kind of expression: on tiles alone, and with a scalar as the last operand.
struct Instructions {
  ExprKind kind;
  std::optional<Op> on_tiles;
  std::optional<Op> with_scalar;
  bool commutes = false;
};

constexpr Instructions kInstructions[] = {
    {ExprKind::Add, Op::Add, Op::Adds, true},
    {ExprKind::Sub, Op::Sub},
    {ExprKind::Mul, Op::Mul, Op::Muls, true},
    {ExprKind::Div, Op::Div},
    {ExprKind::Min, Op::Min, Op::Mins, true},
    {ExprKind::Max, Op::Max, Op::Maxs, true},
    {ExprKind::Shl, {}, Op::ShiftLeft},
    {ExprKind::Shr, {}, Op::ShiftRight},
    {ExprKind::BitAnd, Op::And},
    {ExprKind::BitOr, Op::Or},
    {ExprKind::BitNot, Op::Not},
    {ExprKind::Abs, Op::Abs},
    {ExprKind::Sqrt, Op::Sqrt},
    {ExprKind::Rsqrt, Op::Rsqrt},
    {ExprKind::Reciprocal, Op::Reciprocal},
    {ExprKind::Exp, Op::Exp},
    {ExprKind::Log, Op::Ln},
    {ExprKind::LeakyRelu, {}, Op::LeakyRelu},
};

Instructions instructions_for(ExprKind kind) {
  const auto* found = std::find_if(std::begin(kInstructions), std::end(kInstructions),
                                   [&](const Instructions& row) { return row.kind == kind; });
  return found == std::end(kInstructions) ? Instructions{kind} : *found;
}

bool takes(std::optional<Op> op, DType dtype) { return op && spec_of(*op).dtypes.contains(dtype); }

/// The count for an instruction that shifts as the expression does, by counts of any size.
Expr shift_count(const Expr& count) {
  const DType dtype = count.dtype();
  const Expr reduced = apply(ExprKind::BitAnd, {count, constant(dtype, 31)});
  return size_of(dtype) == 2 ? min(reduced, constant(dtype, 16)) : reduced;
}

bool narrows_wide_load(const Kernel& kernel, const Expr& cast) {
  const Expr& source = cast[0];
  return source.kind() == ExprKind::Load && kernel.mem(source->buffer) == Mem::UB && size_of(source.dtype()) == 8 &&
         is_integer(cast.dtype()) && size_of(cast.dtype()) < 8;
}

/// Such a cast wraps, so it needs only the low half of each element.
Expr from_low_half(Kernel& kernel, const Expr& narrowing) {
  const BufferId halves = flat_view(kernel, narrowing[0]->buffer, DType::I32);
  return cast(narrowing.dtype(), kernel.read(element_at(kernel, halves, narrowing[0]->args.back() * 2)));
}

/// An operation of tile IR that plain scalar arithmetic can stand in for.
std::optional<Expr> in_plain_arithmetic(const Expr& expr) {
  const Expr one = constant(expr.dtype(), 1);
  switch (expr.kind()) {
    case ExprKind::Reciprocal: return one / expr[0];
    case ExprKind::Rsqrt: return one / apply(ExprKind::Sqrt, {expr[0]});
    case ExprKind::MulAdd: return expr[0] * expr[1] + expr[2];
    case ExprKind::LeakyRelu: return select(less(0, expr[0]), expr[0], expr[0] * expr[1]);
    case ExprKind::Cast: {
      const bool to_whole = expr.dtype() == expr[0].dtype();
      const bool as_in_c =
          expr->rounding == (is_float(expr.dtype()) ? Rounding::Rint : Rounding::Trunc) || expr.dtype() == DType::Bool;
      return as_in_c && !to_whole ? std::optional(cast(expr.dtype(), expr[0])) : std::nullopt;
    }
    default: return std::nullopt;
  }
}

}  // namespace

bool needs_vector_unit(const Expr& expr) { return is_tile_only(expr.kind()) || expr->rounding != Rounding::None; }

Evaluator::Evaluator(Writer& writer, std::optional<VarId> row, VarId lane, TileShape shape, int64_t quantum,
                     bool as_written)
    : w_(writer),
      row_(row),
      lane_(lane),
      shape_(std::move(shape)),
      quantum_(quantum),
      max_rows_(std::min(w_.limit(shape_.rows), w_.options.chip->capacity(Mem::UB))),
      pitch_(round_up(std::min(w_.limit(shape_.lanes), w_.options.chip->capacity(Mem::UB)), quantum)),
      as_written_(as_written) {}

bool Evaluator::is_uniform(const Expr& expr) const { return !uses(expr, lane_) && !(row_ && uses(expr, *row_)); }

bool Evaluator::is_old_value(const Expr& load) const {
  return old_value_.defined() && load->buffer == old_value_->buffer && !load->args.empty() &&
         w_.bounds.same(load->args.back(), old_value_->args.back());
}

/// Whether computing `expr` at points where a guard would have skipped it could read outside a buffer.
bool Evaluator::may_fault(const Expr& expr) const {
  return contains(expr, [&](const Expr& e) {
    if (e.kind() != ExprKind::Load || is_old_value(e)) return false;
    const Buffer& buffer = w_.kernel[e->buffer];
    if (buffer.mem == Mem::GM) return !is_in_bounds(w_.kernel, w_.bounds, e->buffer, e->args);
    const Range offsets = w_.bounds.range(offset_of(buffer, e->args));
    return offsets.min < 0 || offsets.max >= element_count(buffer);
  });
}

Rows Evaluator::temporary(DType dtype, int64_t at_least) {
  return {w_.scratch("tile", dtype, {std::max(max_rows_ * pitch_, at_least)}), 0, pitch_, false, true};
}

Expr Evaluator::offset_in(const Rows& rows) const {
  return rows.offset + (row_ ? w_.kernel.read(*row_) * rows.row_stride : 0) +
         (rows.is_splat ? 0 : w_.kernel.read(lane_));
}

Element Evaluator::start_of(const Rows& rows, const Expr& row) const {
  return element_at(w_.kernel, rows.buffer, rows.offset + row * rows.row_stride);
}

Expr Evaluator::element_of(const Rows& rows) const {
  return w_.kernel.read(element_at(w_.kernel, rows.buffer, offset_in(rows)));
}

Expr Evaluator::share(const Expr& expr) {
  if (is_uniform(expr)) return w_.let("shared", scalarised(expr));
  const Rows rows = tile(expr);
  Expr element = element_of(rows);
  known_.emplace_back(element, rows);
  return element;
}

void Evaluator::store(BufferId buffer, const Expr& offset, const Expr& value) {
  if (as_written_) named_ = value;
  old_value_ = w_.kernel.read(element_at(w_.kernel, buffer, offset));
  if (const Target target = rows_at(buffer, offset)) {
    tile(value, target);
  } else {
    const bool is_trivial = is_uniform(value) || value.kind() == ExprKind::Load;
    scalar_loops(buffer, offset, is_trivial ? value : share(value));
  }
}

std::optional<Rows> Evaluator::find_known(const Expr& expr) const {
  const auto entry = std::ranges::find_if(known_, [&](const auto& known) { return known.first == expr; });
  return entry == known_.end() ? std::nullopt : Target(entry->second);
}

Rows Evaluator::tile(const Expr& expr, const Target& into) {
  const Target known = find_known(expr);
  Rows rows = known ? *known : compute(expr, into);
  if (!known && !into) known_.emplace_back(expr, rows);
  if (!into || rows.same_place(*into)) return rows;
  move(*into, rows);
  return *into;
}

Rows Evaluator::compute(const Expr& expr, const Target& into) {
  if (is_uniform(expr)) return uniform(expr, into);
  if (!uses(expr, lane_)) {
    const bool fits_lanes = spec_of(Op::Brcb).dtypes.contains(expr.dtype());
    return fits_lanes ? spread_column(expr) : by_scalar_loops(expr, into);
  }
  if (row_ && !uses(expr, *row_)) {
    Rows row = single_row(lane_, shape_.lanes).tile(expr);
    row.row_stride = 0;
    return row;
  }
  return operation(expr, into);
}

Rows Evaluator::operation(const Expr& expr, const Target& into) {
  const DType dtype = expr.dtype();
  if (expr.kind() == ExprKind::Load) {
    if (w_.kernel.mem(expr->buffer) != Mem::UB) return by_scalar_loops(expr, into);
    const Target rows = rows_at(expr->buffer, offset_of(w_.kernel[expr->buffer], expr->args));
    return rows ? *rows : gather(expr, into);
  }
  if (expr.kind() == ExprKind::Bitcast || dtype == DType::Bool) {
    const Expr bits = expr.kind() == ExprKind::Bitcast ? expr[0] : cast(DType::U8, cast(DType::F16, expr));
    const Rows rows = tile(bits, into ? Target(reinterpreted(w_.kernel, *into, bits.dtype())) : std::nullopt);
    return into ? *into : reinterpreted(w_.kernel, rows, dtype);
  }
  if (is_composite(expr.kind())) return tile(expand_composite(expr, sharing()), into);
  switch (expr.kind()) {
    case ExprKind::Var: return count_from(0, into);
    case ExprKind::Select: return choose(expr, into);
    case ExprKind::Cast: return convert(expr, into);
    case ExprKind::MulAdd: return multiply_add(expr, into);
    case ExprKind::Neg: return tile(expr[0] * constant(dtype, -1), into);
    default: return arithmetic(expr, into);
  }
}

Rows Evaluator::count_from(const Expr& first, const Target& into) {
  Rows indices = destination(DType::I32, into);
  emit_lanewise(w_, Op::CreateVecIndex, {indices}, shape_, {{vec::kScalar, first}});
  return indices;
}

/// Whether computing `expr` would take a new temporary of the tile's whole size.
bool Evaluator::takes_temporary(const Expr& expr) const {
  const bool is_whole_tile = uses(expr, lane_) && (!row_ || uses(expr, *row_));
  const bool may_lie_elsewhere =
      expr.kind() == ExprKind::Load || expr.kind() == ExprKind::Bitcast || expr.kind() == ExprKind::Select;
  return is_whole_tile && !may_lie_elsewhere && !find_known(expr);
}

/// The last operand to be computed for a result that goes `into` some rows. It can wait in those very rows.
Rows Evaluator::operand(const Expr& expr, const Target& into, const Target& other_operand) {
  const auto root = [&](const Rows& rows) { return w_.kernel.root(rows.buffer); };
  // A pinned buffer may overlap any other.
  const bool is_free =
      into && !w_.kernel[root(*into)].address && !(other_operand && root(*other_operand) == root(*into));
  return tile(expr, is_free && takes_temporary(expr) ? into : std::nullopt);
}

Rows Evaluator::arithmetic(const Expr& expr, const Target& into) {
  if (const std::optional<Expr> simpler = simpler_form(expr)) return tile(*simpler, into);
  if (Target rows = with_scalar(expr, into)) return *rows;
  if (Target rows = on_tiles(expr, into)) return *rows;

  const Instructions instructions = instructions_for(expr.kind());
  const std::optional<Op> lacking =
      instructions.on_tiles || !is_uniform(expr->args.back()) ? instructions.on_tiles : instructions.with_scalar;
  if (expr == named_ && lacking) {
    const OpSpec& spec = spec_of(*lacking);
    w_.fail(Code::UnsupportedDtype, cat("the vector unit has no ", expr.dtype(), " form of ", spec.ascend_c),
            cat("it takes ", join(spec.dtypes, ", "), ": convert with `T.tile.cast` before and after"));
  }
  if (const std::optional<Expr> other = expand_arithmetic(expr, sharing())) return tile(*other, into);
  return expr.kind() == ExprKind::LeakyRelu ? tile(*in_plain_arithmetic(expr), into) : by_scalar_loops(expr, into);
}

/// An operation with a scalar, in terms of instructions that take one.
std::optional<Expr> Evaluator::simpler_form(const Expr& expr) {
  const DType dtype = expr.dtype();
  const ExprKind kind = expr.kind();
  if (expr->args.size() != 2 || !is_uniform(expr[1])) return std::nullopt;
  if (kind == ExprKind::Sub && takes(Op::Adds, dtype)) return expr[0] + apply(ExprKind::Neg, {expr[1]});
  // As upstream does it, and so rounded as its users expect.
  if (kind == ExprKind::Div && takes(Op::Div, dtype) && expr == named_) return expr[0] * (constant(dtype, 1) / expr[1]);
  const bool divides_integers = (kind == ExprKind::Div || kind == ExprKind::Mod) && is_integer(dtype);
  return divides_integers ? expand_division(expr, w_.bounds, sharing()) : std::nullopt;
}

std::optional<Rows> Evaluator::with_scalar(const Expr& expr, const Target& into) {
  const Instructions instructions = instructions_for(expr.kind());
  if (!takes(instructions.with_scalar, expr.dtype())) return std::nullopt;
  const size_t last = instructions.commutes && is_uniform(expr[0]) ? 0 : 1;
  if (!is_uniform(expr[last])) return std::nullopt;
  const bool shifts = expr.kind() == ExprKind::Shl || expr.kind() == ExprKind::Shr;
  const Expr scalar = w_.let("scalar", scalarised(shifts && expr != named_ ? shift_count(expr[last]) : expr[last]));
  if (expr.kind() == ExprKind::Add && expr[1 - last] == w_.kernel.read(lane_)) return count_from(scalar, into);
  const Rows source = operand(expr[1 - last], into);
  Rows result = destination(expr.dtype(), into);
  emit_lanewise(w_, *instructions.with_scalar, {result, source}, shape_, {{vec::kScalar, scalar}});
  return result;
}

std::optional<Rows> Evaluator::on_tiles(const Expr& expr, const Target& into) {
  const DType dtype = expr.dtype();
  const std::optional<Op> op = instructions_for(expr.kind()).on_tiles;
  // Bitwise instructions see any integer as 16-bit words.
  const bool by_words = takes(op, DType::U16) && !takes(op, dtype);
  if (!by_words && !takes(op, dtype)) return std::nullopt;
  const Target place = !by_words || is_whole_words(dtype) ? into : std::nullopt;
  std::vector<Rows> operands(expr->args.size() + 1);
  const size_t last = expr->args.size() == 2 && !takes_temporary(expr[0]) ? 1 : 0;
  Target other;
  if (expr->args.size() == 2) other = operands[2 - last] = tile(expr[1 - last]);
  operands[1 + last] = operand(expr[last], place, other);
  Rows result = operands[0] = destination(dtype, place);
  if (by_words) {
    for (Rows& rows : operands) rows = reinterpreted(w_.kernel, rows, DType::U16);
  }
  emit_lanewise(w_, *op, operands, by_words ? in_words(dtype) : shape_);
  return result;
}

Rows Evaluator::multiply_add(const Expr& expr, const Target& into) {
  const bool in_place =
      into && expr[2].kind() == ExprKind::Load && !is_uniform(expr[2]) && tile(expr[2]).same_place(*into);
  if (!in_place || !spec_of(Op::MulAddDst).dtypes.contains(expr.dtype())) return tile(*in_plain_arithmetic(expr), into);
  const bool scalar_first = is_uniform(expr[0]);
  const Rows source = tile(expr[scalar_first ? 1 : 0]);
  const Expr& factor = expr[scalar_first ? 0 : 1];
  if (is_uniform(factor)) {
    emit_lanewise(w_, Op::Axpy, {*into, source}, shape_, {{vec::kScalar, w_.let("scalar", scalarised(factor))}});
  } else {
    emit_lanewise(w_, Op::MulAddDst, {*into, source, tile(factor)}, shape_);
  }
  return *into;
}

Rows Evaluator::convert(const Expr& expr, const Target& into) {
  const DType from = expr[0].dtype();
  const DType to = expr.dtype();
  std::optional<Rounding> rounding = direct_cast(from, to, expr->rounding);
  const bool is_named = expr == named_ && expr[0].kind() == ExprKind::Load;
  if (is_named && !rounding) {
    const EnumSet<Rounding> offered = cast_roundings(from, to);
    if (offered.empty()) {
      w_.fail(Code::UnsupportedDtype, cat("the vector unit cannot cast ", from, " to ", to),
              "cast in two steps: through float32, or through float16 from or to an 8-bit type");
    }
    if (is_integer(to)) rounding = Rounding::None;
  }
  if (!rounding) {
    const std::optional<Expr> steps =
        narrows_wide_load(w_.kernel, expr) ? from_low_half(w_.kernel, expr) : expand_cast(expr);
    return steps ? tile(*steps, into) : by_scalar_loops(expr, into);
  }
  Rows source = tile(expr[0]);
  // A block holds other numbers of the two dtypes, so it cannot stand for a whole row of both.
  if (source.is_splat) source = tile(expr[0], temporary(from));
  Rows result = destination(to, into);
  emit_lanewise(w_, Op::Cast, {result, source}, shape_, {{vec::kMode, choice(*rounding)}});
  return result;
}

Rows Evaluator::by_scalar_loops(const Expr& expr, const Target& into) {
  Rows result = destination(expr.dtype(), into);
  scalar_loops(result.buffer, offset_in(result), expr);
  return result;
}

Expr Evaluator::scalarised(const Expr& expr, const Expr& guard) {
  if (!contains(expr, needs_vector_unit)) return expr;
  Exprs args = expr->args;
  if (!needs_vector_unit(expr)) {
    for (size_t i = 0; i < args.size(); ++i) {
      Expr needed = guard;
      if (i > 0 && is_lazy(expr.kind())) {
        const Expr test = i == 2 || expr.kind() == ExprKind::Or ? negation(args[0]) : args[0];
        needed = guard.defined() ? both(guard, test) : test;
      }
      args[i] = scalarised(args[i], needed);
    }
    return with_args(expr, std::move(args));
  }
  if (const std::optional<Expr> plain = in_plain_arithmetic(expr)) return scalarised(*plain, guard);

  for (Expr& arg : args) {
    if (guard.defined() && may_fault(arg)) arg = select(guard, arg, constant(arg.dtype(), 0));
  }
  return by_vector_unit(with_args(expr, std::move(args)));
}

/// Computes `expr` now, and gives what the scalar unit reads the result by.
Expr Evaluator::by_vector_unit(const Expr& expr) {
  if (!is_uniform(expr)) {
    const bool is_whole_tile = uses(expr, lane_) || takes(Op::Brcb, expr.dtype());
    return is_whole_tile ? share(expr) : single_row(*row_, shape_.rows).share(expr);
  }
  Exprs args = expr->args;
  // One lane of the vector unit does it: operands go in through UB, so that they no longer look uniform.
  Evaluator lane = single_row(w_.axis(1), 1);
  for (Expr& arg : args) {
    if (arg.kind() == ExprKind::Const && args.size() > 1) continue;
    const Rows operand = lane.temporary(arg.dtype());
    w_.emit(Store{element_at(w_.kernel, operand.buffer, 0), scalarised(arg)});
    arg = lane.element_of(operand);
  }
  return substitute(lane.share(with_args(expr, args)), lane.lane_, 0);
}

}  // namespace jumar::passes
