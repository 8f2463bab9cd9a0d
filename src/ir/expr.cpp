#include "ir/expr.h"

#include <algorithm>

#include "ir/scalar.h"
#include "support/check.h"
#include "support/diagnostic.h"

namespace jumar::ir {
namespace {

struct KindInfo {
  std::string_view name;
  int operands;
};
constexpr KindInfo kKinds[] = {
#define JUMAR_INFO(kind, name, operands) {name, operands},
    JUMAR_EXPR_KINDS(JUMAR_INFO)
#undef JUMAR_INFO
};

bool is_constant(const Expr& expr) { return expr.kind() == ExprKind::Const; }
bool is_bitwise(ExprKind kind) { return kind >= ExprKind::Shl && kind <= ExprKind::BitNot; }
bool is_logical(ExprKind kind) { return kind >= ExprKind::And && kind <= ExprKind::Not; }
bool needs_floats(ExprKind kind) {
  return kind == ExprKind::Sqrt || (is_tile_only(kind) && kind != ExprKind::Pow && kind != ExprKind::MulAdd);
}

/// Whether a constant can stand as a `dtype` without changing what the user meant.
bool adapts_to(const Expr& value, DType dtype) {
  if (!is_constant(value) || dtype == DType::Bool) return false;
  if (is_float(dtype)) return true;
  return value.as_int() && size_of(dtype) >= 2 && constant(dtype, *value.as_int()).as_int() == value.as_int();
}

DType common_dtype(const Expr& a, const Expr& b) {
  const DType x = a.dtype();
  const DType y = b.dtype();
  if (x == y) return x;
  if (!is_constant(a) && adapts_to(b, x) && y != DType::I64) return x;
  if (!is_constant(b) && adapts_to(a, y) && x != DType::I64) return y;
  if (is_float(x) != is_float(y)) return is_float(x) ? x : y;
  if (is_float(x)) return DType::F32;
  return std::max(x, y);  // the enumerators go up by width, unsigned after signed
}

std::optional<Expr> integer_identity(ExprKind kind, const Expr& a, const Expr& b) {
  switch (kind) {
    case ExprKind::Add:
      if (a.is(0)) return b;
      [[fallthrough]];
    case ExprKind::Sub:
    case ExprKind::Shl:
    case ExprKind::Shr:
      if (b.is(0)) return a;
      break;
    case ExprKind::Mul:
      if (a.is(1) || b.is(0)) return b;
      if (b.is(1) || a.is(0)) return a;
      break;
    case ExprKind::Div:
      if (b.is(1)) return a;
      break;
    case ExprKind::Mod:
      if (b.is(1)) return constant(a.dtype(), 0);
      break;
    case ExprKind::Min:
    case ExprKind::Max:
      if (a == b) return a;
      break;
    case ExprKind::And:
    case ExprKind::Or: {
      const int64_t neutral = kind == ExprKind::And ? 1 : 0;
      if (is_constant(a)) return a.is(neutral) ? b : a;
      if (is_constant(b)) return b.is(neutral) ? a : b;
      break;
    }
    default: break;
  }
  return std::nullopt;
}

Expr truth_of(const Expr& value) { return cast(DType::Bool, value); }

}  // namespace

std::string_view name_of(ExprKind kind) { return kKinds[static_cast<int>(kind)].name; }
int operand_count(ExprKind kind) { return kKinds[static_cast<int>(kind)].operands; }

std::optional<ExprKind> parse_expr_kind(std::string_view name) {
  for (size_t i = 0; i < std::size(kKinds); ++i) {
    if (kKinds[i].name == name) return static_cast<ExprKind>(i);
  }
  return std::nullopt;
}

Expr::Expr(int64_t value) : Expr(constant(value == static_cast<int32_t>(value) ? DType::I32 : DType::I64, value)) {}
Expr::Expr(ExprNode node) : node_(std::make_shared<const ExprNode>(std::move(node))) {}

std::optional<int64_t> Expr::as_int() const {
  if (!defined() || kind() != ExprKind::Const || is_float(dtype())) return std::nullopt;
  return to_integer(dtype(), node_->bits);
}

bool Expr::operator==(const Expr& other) const {
  if (node_ == other.node_) return true;
  if (!defined() || !other.defined()) return false;
  const ExprNode& a = *node_;
  const ExprNode& b = *other;
  return a.kind == b.kind && a.dtype == b.dtype && a.rounding == b.rounding && a.bits == b.bits && a.var == b.var &&
         a.buffer == b.buffer && a.args == b.args;
}

Expr constant_of_bits(DType dtype, Bits bits) { return Expr({.kind = ExprKind::Const, .dtype = dtype, .bits = bits}); }
Expr constant(DType dtype, int64_t value) { return constant_of_bits(dtype, convert(DType::I64, dtype, value)); }
Expr float_constant(DType dtype, double value) { return constant_of_bits(dtype, from_double(dtype, value)); }
Expr variable(VarId var, DType dtype) { return Expr({.kind = ExprKind::Var, .dtype = dtype, .var = var}); }

Expr load(BufferId buffer, DType dtype, std::vector<Expr> indices) {
  return Expr({.kind = ExprKind::Load, .dtype = dtype, .buffer = buffer, .args = std::move(indices)});
}

Expr cast(DType dtype, const Expr& value, Rounding rounding) {
  const DType from = value.dtype();
  if (!is_float(from) && !is_float(dtype)) rounding = Rounding::None;
  if (from == dtype && rounding == Rounding::None) return value;
  if (is_constant(value) && rounding == Rounding::None) {
    return constant_of_bits(dtype, convert(from, dtype, value->bits));
  }
  return Expr({.kind = ExprKind::Cast, .dtype = dtype, .rounding = rounding, .args = {value}});
}

Expr bitcast(DType dtype, const Expr& value) {
  if (size_of(dtype) != size_of(value.dtype())) {
    fail(Code::UnsupportedDtype, {},
         cat("cannot reinterpret a ", value.dtype(), " as a ", dtype, ": their sizes differ"),
         "cast the value instead, or reinterpret it as a type of the same width");
  }
  if (value.dtype() == dtype) return value;
  if (is_constant(value)) return constant_of_bits(dtype, value->bits);
  return Expr({.kind = ExprKind::Bitcast, .dtype = dtype, .args = {value}});
}

Expr apply(ExprKind kind, std::vector<Expr> operands) {
  JUMAR_CHECK(std::ssize(operands) == operand_count(kind), kind);
  if (kind == ExprKind::Select) operands[0] = truth_of(operands[0]);
  const size_t first = kind == ExprKind::Select ? 1 : 0;

  Expr widest = operands[first];
  for (size_t i = first + 1; i < operands.size(); ++i) {
    const DType common = common_dtype(widest, operands[i]);
    widest = cast(common, is_constant(widest) ? operands[i] : widest);
  }
  DType dtype = widest.dtype();
  if (is_logical(kind)) dtype = DType::Bool;
  if (needs_floats(kind) && !is_float(dtype)) dtype = DType::F32;
  if (dtype == DType::Bool) {
    if (kind == ExprKind::BitAnd || kind == ExprKind::Min) kind = ExprKind::And;
    if (kind == ExprKind::BitOr || kind == ExprKind::Max) kind = ExprKind::Or;
    if (kind == ExprKind::BitXor) kind = ExprKind::Ne;
    if (kind == ExprKind::BitNot) kind = ExprKind::Not;
    if (!is_logical(kind) && !is_comparison(kind) && kind != ExprKind::Select) dtype = DType::I32;
  }
  if (is_float(dtype) && (is_bitwise(kind) || kind == ExprKind::Mod)) {
    fail(Code::UnsupportedDtype, {}, cat('`', kind, "` needs integers, and this operand is ", dtype),
         "cast or reinterpret the operands as integers first");
  }
  for (size_t i = first; i < operands.size(); ++i) operands[i] = cast(dtype, operands[i]);

  const DType result = is_comparison(kind) ? DType::Bool : dtype;
  if (kind == ExprKind::Select) {
    if (is_constant(operands[0])) return operands[operands[0].is(0) ? 2 : 1];
  } else if (std::ranges::all_of(operands, is_constant) && operands.size() <= 2) {
    return constant_of_bits(result, evaluate(kind, dtype, operands.front()->bits, operands.back()->bits));
  } else if (operands.size() == 2 && !is_float(dtype)) {
    if (std::optional<Expr> same = integer_identity(kind, operands[0], operands[1])) return *same;
  }
  return Expr({.kind = kind, .dtype = result, .args = std::move(operands)});
}

Expr with_args(const Expr& expr, std::vector<Expr> args) {
  switch (expr.kind()) {
    case ExprKind::Const:
    case ExprKind::Var: return expr;
    case ExprKind::Load: return load(expr->buffer, expr.dtype(), std::move(args));
    case ExprKind::Cast: return cast(expr.dtype(), args[0], expr->rounding);
    case ExprKind::Bitcast: return bitcast(expr.dtype(), args[0]);
    default: return apply(expr.kind(), std::move(args));
  }
}

}  // namespace jumar::ir
