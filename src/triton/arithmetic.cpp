#include <algorithm>

#include "support/check.h"
#include "triton/interval.h"
#include "triton/operations.h"

namespace jumar::triton {

using namespace ir;
using enum DType;

namespace {

int kind_of(DType dtype) { return dtype == Bool ? 0 : is_float(dtype) ? 2 : 1; }

bool fits(const Value& literal, DType dtype) {
  if (kind_of(literal.dtype()) > kind_of(dtype)) return false;
  return is_float(dtype) || cast(dtype, literal.element).as_int() == literal.element.as_int();
}

[[noreturn]] void refuse_type(std::string_view operation, DType dtype, std::string help) {
  refuse(Code::UnsupportedDtype, cat("unexpected type ", dtype, " for `", operation, '`'), std::move(help));
}

void refuse_pointer(std::string_view operation, const Value& value) {
  if (!value.tensor) return;
  refuse(Code::BadArgument, cat('`', operation, "` does not take a pointer"), "read its values with `tl.load` first");
}

Expr truth_of(const Expr& value) {
  // `tl.where(mask, 1, 0).to(tl.int1)` is a common way to write `mask`.
  if (value.kind() == ExprKind::Select && value[1].is(1) && value[2].is(0)) return value[0];
  return value.kind() == ExprKind::Cast && value[0].dtype() == Bool ? value[0] : cast(Bool, value);
}

/// Pushes a negation down to the comparisons of indices, where a copy can still see the bounds.
Expr opposite(const Expr& condition) {
  using enum ExprKind;
  const ExprKind kind = condition.kind();
  if (kind == Not) return condition[0];
  if (kind == Or) return both(opposite(condition[0]), opposite(condition[1]));
  if (kind < Lt || kind > Ge || is_float(condition[0].dtype())) return negation(condition);
  return apply(kind == Lt ? Ge : kind == Le ? Gt : kind == Gt ? Le : Lt, condition->args);
}

Expr saturated(const Expr& value, DType to) {
  const DType from = value.dtype();
  if (!is_integer(to) || !is_integer(from)) return value;
  const int bits = 8 * size_of(to) - (is_signed_integer(to) ? 1 : 0);
  const bool is_narrower = size_of(to) < size_of(from);
  Expr result = value;
  if (bits < 8 * size_of(from) - (is_signed_integer(from) ? 1 : 0))
    result = min(result, constant(from, static_cast<int64_t>((uint64_t{1} << bits) - 1)));
  if (is_signed_integer(from) && (is_narrower || !is_signed_integer(to)))
    result = max(result, constant(from, is_signed_integer(to) ? -(int64_t{1} << bits) : 0));
  return result;
}

Expr converted(const Expr& value, DType to, CastOptions options = {}) {
  const DType from = value.dtype();
  if (from == to) return value;
  if (to == Bool) return truth_of(value);
  if (options.saturates) return cast(to, saturated(value, to));
  if (value.kind() == ExprKind::Cast && from == I64 && value[0].dtype() == I32) return cast(to, value[0]);
  // A float saturates on its way to an integer, and Triton's narrow integers wrap.
  if (is_float(from) && is_integer(to) && size_of(to) < 4) return cast(to, cast(I32, value));
  return cast(to, value, options.rounding);
}

Value on_pointers(Trace& trace, std::string_view operation, const Value& a, const Value& b) {
  const ExprKind kind = parse_expr_kind(operation).value_or(ExprKind::Div);
  if (is_comparison(kind) && a.tensor == b.tensor) return trace.settle({a.shape, apply(kind, {a.element, b.element})});
  const Value& offset = a.tensor ? b : a;
  if ((kind != ExprKind::Add && (kind != ExprKind::Sub || b.tensor)) || offset.tensor || is_float(offset.dtype())) {
    refuse(Code::BadArgument,
           cat('`', operation, "` does not take a pointer and ", offset.tensor ? "a pointer" : name_of(offset.dtype())),
           "a pointer can only have integers added to it or taken from it");
  }
  return trace.settle(
      {a.shape, apply(kind, {cast(I64, a.element), cast(I64, b.element)}), a.tensor ? a.tensor : b.tensor});
}

Value repoint(Trace& trace, Value pointer, DType dtype) {
  const Buffer old = trace.kernel[*pointer.tensor];
  const auto rescaled = [&](const Expr& count) {
    const int64_t from = size_of(old.dtype);
    const int64_t to = size_of(dtype);
    return from >= to ? count * (from / to) : count / (to / from);
  };
  if (old.dtype == dtype) return pointer;
  pointer.tensor = trace.kernel.view(*pointer.tensor, dtype, {rescaled(old.shape[0])});
  pointer.element = trace.bounds.simplify(rescaled(pointer.element));
  return pointer;
}

}  // namespace

DType common_dtype(const Value& a, const Value& b, bool divides) {
  DType x = a.dtype();
  DType y = b.dtype();
  if (a.is_literal && !b.is_literal && fits(a, y)) x = y;
  if (b.is_literal && !a.is_literal && fits(b, x)) y = x;
  if (!is_float(x) && !is_float(y)) return std::max(x, y);  // the enumerators go up by width, unsigned after signed
  if (divides || x == F32 || y == F32) return F32;
  return x == F16 || y == F16 ? F16 : x == y ? BF16 : F32;
}

Value binary(Trace& trace, std::string_view operation, Value a, Value b) {
  const Shape shape = common_shape(a.shape, b.shape);
  a = broadcast(trace, std::move(a), shape);
  b = broadcast(trace, std::move(b), shape);
  if (a.tensor || b.tensor) return on_pointers(trace, operation, a, b);

  using enum ExprKind;
  const ExprKind kind = operation == "//" ? Div : parse_expr_kind(operation).value();
  if (kind == Add) {
    if (std::optional<Value> sum = accumulate(trace, a, b)) return *sum;
    if (std::optional<Value> sum = accumulate(trace, b, a)) return *sum;
  }
  DType dtype = kind == And || kind == Or ? Bool : common_dtype(a, b, kind == Div || kind == Mod);
  if (operation == "/") dtype = F32;
  if (dtype == Bool && (kind <= Mod || kind == Shl || kind == Shr || kind == Pow)) dtype = I8;
  if (is_float(dtype) && (operation == "//" || (kind >= Shl && kind <= BitXor)))
    refuse_type(operation, dtype, "it takes integers: convert the operands with `.to(tl.int32)`");

  const Expr x = converted(a.element, dtype);
  const Expr y = converted(b.element, dtype);
  if (kind == Mod && is_float(dtype)) return trace.settle({shape, x - cast(dtype, x / y, Rounding::Trunc) * y});
  if (kind == Shl && passes::is_index_type(dtype) && y.as_int() >= 0 && y.as_int() < 31)
    return trace.settle({shape, x * constant(dtype, int64_t{1} << *y.as_int())});
  const Expr result = apply(kind, {x, y});
  return trace.settle({shape, is_comparison(result.kind()) ? tighten(trace, result, shape) : result});
}

Value unary(Trace& trace, std::string_view operation, const Value& value) {
  constexpr std::pair<std::string_view, Rounding> kRoundings[] = {{"floor", Rounding::Floor},
                                                                  {"ceil", Rounding::Ceil},
                                                                  {"rint", Rounding::Rint},
                                                                  {"round", Rounding::Round},
                                                                  {"trunc", Rounding::Trunc}};
  refuse_pointer(operation, value);
  const Expr& x = value.element;
  const DType dtype = x.dtype();
  const auto result = [&](const Expr& element) { return trace.settle({value.shape, element}); };
  for (const auto& [name, rounding] : kRoundings) {
    if (name == operation) return result(is_float(dtype) ? cast(dtype, x, rounding) : x);
  }
  switch (const ExprKind kind = parse_expr_kind(operation).value()) {
    case ExprKind::Not: return result(opposite(truth_of(x)));
    case ExprKind::BitNot:
      if (is_float(dtype)) refuse_type(operation, dtype, "it takes integers and masks");
      return result(dtype == Bool ? opposite(x) : apply(kind, {x}));
    case ExprKind::Abs: return result(is_float(dtype) || is_signed_integer(dtype) ? apply(kind, {x}) : x);
    case ExprKind::Neg: return result(apply(kind, {dtype == Bool ? cast(I8, x) : x}));
    default:
      if (!is_float(dtype) && !value.is_literal) {
        refuse(Code::UnsupportedDtype, cat("Expected dtype fp16/fp32/bf16, but got ", dtype, " for `", operation, '`'),
               "convert the operand with `.to(tl.float32)`");
      }
      return result(apply(kind, {x}));
  }
}

Value where(Trace& trace, const Value& condition, const Value& a, const Value& b) {
  refuse_pointer("where", condition);
  if (a.tensor != b.tensor) {
    refuse(Code::NotImplemented, "Jumar cannot choose between pointers into different tensors at run time",
           "load from each under its own mask, and choose between the values");
  }
  const Shape shape = common_shape(condition.shape, common_shape(a.shape, b.shape));
  const DType dtype = common_dtype(a, b);
  const auto operand = [&](const Value& value, DType to) {
    return converted(broadcast(trace, value, shape).element, to);
  };
  const Expr test = operand(condition, Bool);
  const Expr x = operand(a, dtype);
  const Expr y = operand(b, dtype);
  // The vector unit combines masks, but does not select between them.
  return trace.settle(
      {shape, dtype == Bool ? either(both(test, x), both(opposite(test), y)) : select(test, x, y), a.tensor});
}

Value convert(Trace& trace, Value value, DType dtype, CastOptions options) {
  if (value.tensor) return repoint(trace, std::move(value), dtype);
  value.element = options.is_bitcast ? bitcast(dtype, value.element) : converted(value.element, dtype, options);
  return trace.settle(std::move(value));
}

}  // namespace jumar::triton
