#include "ir/text/expr_parser.h"

#include <charconv>
#include <limits>

#include "ir/limits.h"
#include "ir/text/syntax.h"
#include "support/diagnostic.h"
#include "support/text.h"

namespace jumar::ir::text {
namespace {

/// Enough for all that the printer writes: a level for each part, and two more for a constant such as `f16(-inf)`.
constexpr int kMaxDepth = kMaxExpressionParts + 2;

/// The dtype written after a number's digits, if any.
std::optional<DType> suffix_of(const Token& token, std::from_chars_result digits) {
  if (digits.ec != std::errc()) reject(token, cat('`', token.text, "` is out of range"));
  const std::string_view suffix(digits.ptr, token.text.data() + token.text.size());
  const std::optional<DType> dtype = find_dtype(suffix);
  if (!suffix.empty() && (!dtype || dtype == DType::Bool)) {
    reject(token, cat('`', token.text, "` is not a number"), "numbers look like 5, 5i64, 0xffu8, 0.5 and 0.5f16");
  }
  return dtype;
}

Expr float_literal(const Token& token, bool negative) {
  float value = 0;
  const DType dtype = suffix_of(token, std::from_chars(token.text.data(), token.text.data() + token.text.size(), value))
                          .value_or(DType::F32);
  if (!is_float(dtype)) reject(token, cat('`', token.text, "` is not a whole number"));
  return float_constant(dtype, negative ? -value : value);
}

Expr literal(const Token& token, bool negative) {
  const std::string_view text = token.text;
  const bool hex = text.starts_with("0x");
  if (!hex && text.find_first_of(".ef") != std::string_view::npos) return float_literal(token, negative);

  uint64_t magnitude = 0;
  const std::optional<DType> dtype = suffix_of(
      token, std::from_chars(text.data() + (hex ? 2 : 0), text.data() + text.size(), magnitude, hex ? 16 : 10));
  const auto value = static_cast<int64_t>(negative ? 0 - magnitude : magnitude);
  const Expr result = dtype ? constant(*dtype, value) : Expr(value);
  const bool is_negative = negative && magnitude != 0;
  if (!result.is(value) || is_negative != (is_signed_integer(result.dtype()) && value < 0)) {
    reject(token, cat('`', negative ? "-" : "", text, "` does not fit in ", dtype.value_or(DType::I64)));
  }
  return result;
}

/// The builders' own faults have no location.
template <typename Build>
Expr located(const Token& where, Build build) {
  try {
    return build();
  } catch (const DiagnosticError& error) {
    reject(where, error.diagnostic().message, error.diagnostic().help);
  }
}

}  // namespace

void Scope::declare(const Token& name, Param id) {
  if (!ids_.emplace(name.text, id).second) {
    reject(name, cat('`', name.text, "` is already declared here"), cat("name this one ", name.text, ".1"));
  }
  declared_.push_back(name.text);
}

Param Scope::find(const Token& name) const {
  if (!contains(name)) reject(name, cat('`', name.text, "` is not declared here"));
  return ids_.at(name.text);
}

BufferId Scope::buffer(const Token& name) const {
  const Param id = find(name);
  if (!std::holds_alternative<BufferId>(id)) reject(name, cat('`', name.text, "` is not a buffer"));
  return std::get<BufferId>(id);
}

void Scope::forget(size_t mark) {
  for (; declared_.size() > mark; declared_.pop_back()) ids_.erase(declared_.back());
}

Nesting::Nesting(int& depth, int most, const Token& where) : depth_(depth) {
  if (depth_ == most) {
    exceeds_limit(where, cat("this is nested more than ", with_commas(most), " deep"), "move the inner parts out");
  }
  ++depth_;
}

Expr ExprParser::expression() {
  if (depth_ == 0) operators_ = 0;
  return infix(1);
}

Expr ExprParser::expression(DType dtype) {
  const Expr value = expression();
  const bool converts = value.kind() == ExprKind::Const && (is_float(dtype) || !is_float(value.dtype()));
  return converts ? cast(dtype, value) : value;
}

std::vector<Expr> ExprParser::list(std::string_view closing) {
  std::vector<Expr> items;
  if (tokens_.accept(closing)) return items;
  do {
    items.push_back(expression());
  } while (tokens_.accept(","));
  tokens_.expect(closing);
  return items;
}

DType ExprParser::dtype() {
  const std::optional<DType> found = find_dtype(tokens_.peek().text);
  if (!found) tokens_.unexpected("a dtype such as `f16` or `i32`");
  tokens_.next();
  return *found;
}

int64_t ExprParser::integer(int64_t max) {
  const Token& token = tokens_.expect(TokenKind::Number, "a whole number");
  const int64_t value = literal(token, false).as_int().value_or(-1);
  if (value < 0 || value > max) reject(token, cat("expected a whole number from 0 to ", with_commas(max)));
  return value;
}

Expr ExprParser::infix(int weakest) {
  Expr left = prefix();
  while (tokens_.at(TokenKind::Punctuation)) {
    const std::optional<ExprKind> kind = parse_expr_kind(tokens_.peek().text);
    if (!kind || precedence(*kind) < weakest) break;
    const Token& where = tokens_.next();
    const Nesting nesting(depth_, kMaxDepth, where);
    left = build(where, *kind, {left, infix(precedence(*kind) + 1)});
  }
  return left;
}

Expr ExprParser::prefix() {
  const Token& first = tokens_.peek();
  const Nesting nesting(depth_, kMaxDepth, first);
  if (tokens_.accept("-")) {
    return tokens_.at(TokenKind::Number) ? literal(tokens_.next(), true) : build(first, ExprKind::Neg, {prefix()});
  }
  if (tokens_.accept("!")) return build(first, ExprKind::Not, {prefix()});
  if (tokens_.accept("~")) return build(first, ExprKind::BitNot, {prefix()});
  if (tokens_.accept("(")) {
    Expr inner = expression();
    tokens_.expect(")");
    return inner;
  }
  if (tokens_.at(TokenKind::Number)) return literal(tokens_.next(), false);
  if (tokens_.at(TokenKind::Name)) return named();
  if (tokens_.accept("true") || tokens_.accept("false")) return constant(DType::Bool, first.text == "true" ? 1 : 0);
  if (tokens_.accept("inf")) return float_constant(DType::F32, std::numeric_limits<double>::infinity());
  if (tokens_.accept("nan")) return constant_of_bits(DType::F32, plain_nan(DType::F32));
  return call();
}

Expr ExprParser::named() {
  const Param id = scope_.find(tokens_.next());
  if (const VarId* var = std::get_if<VarId>(&id)) return kernel_.read(*var);
  tokens_.expect("[");
  return kernel_.read(Element{std::get<BufferId>(id), list("]")});
}

Expr ExprParser::call() {
  const Token& word = tokens_.peek();
  const std::optional<DType> to = find_dtype(word.text);
  const std::optional<ExprKind> kind = parse_expr_kind(word.text);
  const bool is_function = kind && operand_count(*kind) > 0 && kind != ExprKind::Cast;
  if (word.kind != TokenKind::Word || !(to || is_function)) tokens_.unexpected("an expression");
  tokens_.next();
  tokens_.expect("(");
  if (to) return conversion(*to);
  if (kind == ExprKind::Bitcast) return reinterpretation(word);
  std::vector<Expr> operands = list(")");
  if (std::ssize(operands) != operand_count(*kind)) {
    reject(word, cat('`', *kind, "` takes ", plural(operand_count(*kind), "operand"), ", not ", operands.size()));
  }
  return build(word, *kind, std::move(operands));
}

Expr ExprParser::conversion(DType to) {
  const Expr value = expression();
  auto rounding = Rounding::None;
  if (tokens_.accept(",")) {
    while (!tokens_.accept(short_name(rounding))) {
      if (rounding == Rounding::Odd) tokens_.unexpected("a rounding such as `rint` or `floor`");
      rounding = static_cast<Rounding>(static_cast<int>(rounding) + 1);
    }
  }
  tokens_.expect(")");
  return cast(to, value, rounding);
}

Expr ExprParser::reinterpretation(const Token& where) {
  const Expr value = expression();
  tokens_.expect(",");
  const DType to = dtype();
  tokens_.expect(")");
  return located(where, [&] { return bitcast(to, value); });
}

Expr ExprParser::build(const Token& where, ExprKind kind, std::vector<Expr> operands) {
  // A chain of operators is parsed in a loop, but makes a tree that everything else walks by recursion.
  if (++operators_ > kMaxExpressionParts) {
    exceeds_limit(where, cat("this expression has more than ", with_commas(kMaxExpressionParts), " parts"),
                  "bind parts of it with `let`");
  }
  return located(where, [&] { return apply(kind, std::move(operands)); });
}

}  // namespace jumar::ir::text
