#include "emit/expressions.h"

#include <charconv>
#include <cmath>
#include <limits>

#include "ir/scalar.h"
#include "support/check.h"

namespace jumar::emit {
namespace {

using ir::Expr;
using ir::ExprKind;

template <typename... Arguments>
std::string digits(Arguments... arguments) {
  char buffer[32];
  return {buffer, std::to_chars(buffer, std::end(buffer), arguments...).ptr};
}

std::string float_literal(float value) {
  if (std::isinf(value)) return value < 0 ? "-__builtin_inff()" : "__builtin_inff()";
  const std::string text = digits(value);
  return text + (text.find_first_of(".e") == std::string::npos ? ".0f" : "f");
}

/// C++ computes on these as on int.
bool is_promoted(DType dtype) { return !is_float(dtype) && size_of(dtype) < 4; }

/// A cast that keeps every value, and that C++ does unasked beside an operand of the wider type.
bool is_implicit(const Expr& expr) {
  if (expr.kind() != ExprKind::Cast || is_float(expr[0].dtype())) return false;
  const DType to = expr.dtype();
  return (to == DType::I32 || to == DType::I64) && size_of(expr[0].dtype()) < size_of(to);
}

}  // namespace

std::string_view scalar_type(DType dtype) {
  constexpr std::string_view kTypes[kDTypeCount] = {"bool",     "int8_t",  "uint8_t",    "int16_t",
                                                    "uint16_t", "int32_t", "uint32_t",   "int64_t",
                                                    "uint64_t", "half",    "bfloat16_t", "float"};
  return kTypes[static_cast<int>(dtype)];
}

std::string hexadecimal(uint64_t value) { return value == 0 ? "0" : "0x" + digits(value, 16); }

std::string Expressions::tensor(const ir::Element& element) {
  const Expr& index = element.indices.front();
  return index.is(0) ? names_[element.buffer] : cat(names_[element.buffer], '[', value(index), ']');
}

Expressions::Binding Expressions::binding_of(ExprKind kind) {
  switch (kind) {
    case ExprKind::Mul:
    case ExprKind::Div:
    case ExprKind::Mod: return Binding::Product;
    case ExprKind::Add:
    case ExprKind::Sub: return Binding::Sum;
    case ExprKind::Shl:
    case ExprKind::Shr: return Binding::Shift;
    case ExprKind::And: return Binding::And;
    case ExprKind::Or: return Binding::Or;
    default: return is_comparison(kind) ? Binding::Comparison : Binding::Bitwise;
  }
}

/// Beyond what the grammar needs, parentheses go where compilers warn of their absence.
Expressions::Text Expressions::infix(ExprKind kind, const Text& left, const Text& right) {
  const Binding binding = binding_of(kind);
  const auto side = [&](const Text& operand, bool may_chain) {
    switch (binding) {
      case Binding::Product: return operand.at_least(may_chain ? binding : Binding::Prefix);
      case Binding::Sum: return operand.at_least(may_chain ? binding : Binding::Product);
      case Binding::Comparison:
        return operand.text[0] == '!' ? cat('(', operand.text, ')') : operand.at_least(Binding::Sum);
      case Binding::And:
      case Binding::Or: return operand.at_least(operand.binding == binding ? binding : Binding::Comparison);
      default: return operand.at_least(Binding::Prefix);
    }
  };
  return {cat(side(left, true), ' ', kind, ' ', side(right, false)), binding};
}

Expressions::Text Expressions::prefix(char symbol, const Text& operand) {
  return {symbol + operand.at_least(Binding::Primary), Binding::Prefix};
}

Expressions::Text Expressions::convert(DType dtype, const Text& operand) {
  return {cat("static_cast<", scalar_type(dtype), ">(", operand.text, ')')};
}

Expressions::Text Expressions::from_float(DType dtype, const Text& operand) {
  if (dtype == DType::BF16) return {cat("ToBfloat16(", operand.text, ')')};
  return dtype == DType::F16 ? convert(dtype, operand) : operand;
}

Expressions::Text Expressions::call(Helper helper, std::string_view arguments, std::string_view type) {
  helpers_.insert(helper);
  return {cat(helper, type.empty() ? "" : cat('<', type, '>'), '(', arguments, ')')};
}

Expressions::Text Expressions::print(const Expr& expr, Need need) {
  const DType dtype = expr.dtype();
  switch (expr.kind()) {
    case ExprKind::Const: return constant(dtype, expr->bits, need);
    case ExprKind::Var: return {names_[expr->var]};
    case ExprKind::Load: {
      const Text element{cat(names_[expr->buffer], ".GetValue(", value(expr[0]), ')')};
      return dtype == DType::Bool ? infix(ExprKind::Ne, element, {"0"}) : element;
    }
    case ExprKind::Cast: return cast(expr, need);
    case ExprKind::Bitcast:
      if (is_float(dtype) || is_float(expr[0].dtype()))
        return call(Helper::BitCast, typed(expr[0]), scalar_type(dtype));
      return convert(dtype, print(expr[0], Need::Value));
    case ExprKind::Select:
      return {cat(print(expr[0], Need::Value).at_least(Binding::Or), " ? ",
                  print(expr[1], Need::Type).at_least(Binding::Or), " : ", typed(expr[2])),
              Binding::Choice};
    default: break;
  }
  if (!is_float(expr[0].dtype())) return integer_operation(expr);
  return from_float(dtype, float_operation(expr));
}

Expressions::Text Expressions::constant(DType dtype, ir::Bits bits, Need need) {
  const auto literal = [](const std::string& text) {
    return Text{text, text[0] == '-' ? Binding::Prefix : Binding::Primary};
  };
  if (dtype == DType::Bool) return {bits != 0 ? "true" : "false"};
  if (is_float(dtype)) {
    const auto number = static_cast<float>(ir::to_double(dtype, bits));
    if (!std::isnan(number)) return from_float(dtype, literal(float_literal(number)));
    const std::string_view word = scalar_type(dtype == DType::F32 ? DType::U32 : DType::U16);
    return call(Helper::BitCast, cat(word, '{', hexadecimal(bits), '}'), scalar_type(dtype));
  }
  const int64_t number = ir::to_integer(dtype, bits);
  // The lowest value of a type is no literal of that type: its digits come before its sign.
  if (dtype == DType::I32 && number == std::numeric_limits<int32_t>::min()) return {"INT32_MIN"};
  if (dtype == DType::I64 && number == std::numeric_limits<int64_t>::min()) return {"INT64_MIN"};
  const bool beyond_int = !is_signed_integer(dtype) && bits > std::numeric_limits<int32_t>::max();
  const std::string text = beyond_int ? cat(bits, 'U') : cat(number);
  return need == Need::Value || dtype == DType::I32 ? literal(text) : Text{cat(scalar_type(dtype), '{', text, '}')};
}

Expressions::Text Expressions::cast(const Expr& expr, Need need) {
  const DType to = expr.dtype();
  const Expr& operand = expr[0];
  if (is_float(to)) return from_float(to, as_float(operand));
  if (is_float(operand.dtype())) {
    if (to == DType::Bool) return infix(ExprKind::Ne, as_float(operand), {"0.0f"});
    return call(Helper::SaturateTo, as_float(operand).text, scalar_type(to));
  }
  const Text text = print(operand, Need::Value);
  if (to == DType::Bool) return infix(ExprKind::Ne, text, {"0"});
  return need == Need::Value && is_implicit(expr) ? text : convert(to, text);
}

Expressions::Text Expressions::as_float(const Expr& expr) {
  const DType dtype = expr.dtype();
  if (expr.kind() == ExprKind::Const)
    return constant(DType::F32, ir::convert(dtype, DType::F32, expr->bits), Need::Type);
  Text text = print(expr, Need::Type);
  if (dtype == DType::F32) return text;
  if (dtype == DType::BF16) return {cat("ToFloat(", text.text, ')')};
  if (dtype == DType::U64) return call(Helper::UnsignedToFloat, text.text);
  if (dtype == DType::F16 || is_signed_integer(dtype)) return convert(DType::F32, text);
  return convert(DType::F32, convert(dtype == DType::U32 ? DType::I64 : DType::I32, text));
}

/// In float, whatever the operands' dtype: the scalar unit has no 16-bit arithmetic.
Expressions::Text Expressions::float_operation(const Expr& expr) {
  const Text first = as_float(expr[0]);
  JUMAR_CHECK(!is_tile_only(expr.kind()), expr.kind());
  switch (expr.kind()) {
    case ExprKind::Neg: return prefix('-', first);
    case ExprKind::Abs: return call(Helper::AbsOf, first.text);
    case ExprKind::Sqrt: return {cat("sqrt(", first.text, ')')};
    case ExprKind::Min: return call(Helper::MinOf, cat(first.text, ", ", as_float(expr[1]).text));
    case ExprKind::Max: return call(Helper::MaxOf, cat(first.text, ", ", as_float(expr[1]).text));
    default: return infix(expr.kind(), first, as_float(expr[1]));
  }
}

Expressions::Text Expressions::integer_operation(const Expr& expr) {
  const DType dtype = expr.dtype();
  const auto wrapped = [&](const Text& text) {
    return is_promoted(dtype) && dtype != DType::Bool ? convert(dtype, text) : text;
  };
  JUMAR_CHECK(!is_tile_only(expr.kind()), expr.kind());
  switch (expr.kind()) {
    case ExprKind::Not: return prefix('!', print(expr[0], Need::Type));
    case ExprKind::Neg: return wrapped(prefix('-', print(expr[0], Need::Type)));
    case ExprKind::BitNot: return wrapped(prefix('~', print(expr[0], Need::Type)));
    case ExprKind::Abs: return integer_call(Helper::AbsOf, expr);
    case ExprKind::Min: return integer_call(Helper::MinOf, expr);
    case ExprKind::Max: return integer_call(Helper::MaxOf, expr);
    case ExprKind::Div:
    case ExprKind::Mod:
      if (expr[1].as_int().value_or(0) > 0) break;
      return integer_call(expr.kind() == ExprKind::Div ? Helper::DivOrZero : Helper::ModOrZero, expr);
    case ExprKind::Shl:
    case ExprKind::Shr: {
      const int last_bit = size_of(dtype) == 8 ? 63 : 31;
      const std::optional<int64_t> fixed = expr[1].as_int();
      const Text count =
          fixed ? Text{cat(*fixed & last_bit)} : infix(ExprKind::BitAnd, print(expr[1], Need::Value), {cat(last_bit)});
      return wrapped(infix(expr.kind(), print(expr[0], Need::Type), count));
    }
    default: break;
  }
  return wrapped(integer_infix(expr));
}

/// One operand of the right type is enough: C++ converts the other to it.
Expressions::Text Expressions::integer_infix(const Expr& expr) {
  const auto keeps_type = [](const Expr& operand) {
    return operand.kind() != ExprKind::Const && !is_implicit(operand);
  };
  const bool settled = is_promoted(expr[0].dtype()) || keeps_type(expr[0]) || keeps_type(expr[1]);
  const bool type_right = !settled && expr[0].kind() == ExprKind::Const;
  return infix(expr.kind(), print(expr[0], settled || type_right ? Need::Value : Need::Type),
               print(expr[1], type_right ? Need::Type : Need::Value));
}

Expressions::Text Expressions::integer_call(Helper helper, const Expr& expr) {
  if (expr.dtype() == DType::I32) return call(helper, join(expr->args, ", ", [&](const Expr& e) { return typed(e); }));
  return call(helper, join(expr->args, ", ", [&](const Expr& e) { return value(e); }), scalar_type(expr.dtype()));
}

}  // namespace jumar::emit
