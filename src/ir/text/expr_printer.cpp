#include "ir/text/expr_printer.h"

#include <charconv>
#include <cmath>
#include <functional>

#include "ir/scalar.h"
#include "ir/text.h"
#include "ir/text/syntax.h"
#include "support/text.h"

namespace jumar::ir::text {
namespace {

/// The fewest digits that read back as the same finite value of `dtype`.
std::string decimal(DType dtype, Bits bits) {
  auto value = static_cast<float>(to_double(dtype, bits));
  char digits[32];
  for (int precision = 0; dtype != DType::F32 && value != std::trunc(value); ++precision) {
    const char* end = std::to_chars(digits, std::end(digits), value, std::chars_format::scientific, precision).ptr;
    float shorter = 0;
    std::from_chars(digits, end, shorter);
    if (from_double(dtype, shorter) != bits) continue;
    value = shorter;
    break;
  }
  const std::string text(digits, std::to_chars(digits, std::end(digits), value).ptr);
  return text.find_first_of(".e") == std::string::npos ? text + ".0" : text;
}

std::string float_literal(DType dtype, Bits bits, bool plain) {
  const double value = to_double(dtype, bits);
  if (std::isfinite(value)) return cat(decimal(dtype, bits), plain ? "" : short_name(dtype));
  if (std::isinf(value) || bits == plain_nan(dtype)) {
    return plain ? cat(value) : cat(short_name(dtype), '(', value, ')');
  }
  char digits[16];
  const std::string hex(digits, std::to_chars(digits, std::end(digits), bits, 16).ptr);
  return cat("bitcast(0x", hex, 'u', 8 * size_of(dtype), ", ", short_name(dtype), ')');
}

class ExprPrinter {
 public:
  ExprPrinter(std::function<std::string(Param)> name, bool shows_dtypes)
      : name_(std::move(name)), shows_dtypes_(shows_dtypes) {}

  std::string print(const Expr& expr, std::optional<DType> known) && {
    write(expr, 0, known);
    return std::move(out_);
  }

 private:
  void write(const Expr& expr, int outer_precedence, std::optional<DType> known) {
    if (!expr.defined()) {
      out_ += '?';
      return;
    }
    switch (expr.kind()) {
      case ExprKind::Const: out_ += literal(expr, known == expr.dtype()); break;
      case ExprKind::Var: out_ += name_(expr->var); break;
      case ExprKind::Load: call(name_(expr->buffer) + '[', expr, "]"); break;
      case ExprKind::Cast:
        call(cat(short_name(expr.dtype()), '('), expr,
             expr->rounding == Rounding::None ? ")" : cat(", ", short_name(expr->rounding), ')'));
        break;
      case ExprKind::Bitcast: call("bitcast(", expr, cat(", ", short_name(expr.dtype()), ')')); break;
      case ExprKind::Neg:
      case ExprKind::Not:
      case ExprKind::BitNot:
        out_ += expr.kind() == ExprKind::Neg ? "-" : name_of(expr.kind());
        operand(expr, 0, kPrefixPrecedence);
        break;
      default:
        if (precedence(expr.kind()) == 0) return call(cat(expr.kind(), '('), expr, ")");
        infix(expr, outer_precedence);
    }
  }

  void infix(const Expr& expr, int outer_precedence) {
    const int own = precedence(expr.kind());
    if (own < outer_precedence) out_ += '(';
    operand(expr, 0, is_comparison(expr.kind()) ? own + 1 : own);
    out_ += cat(' ', expr.kind(), ' ');
    operand(expr, 1, own + 1);
    if (own < outer_precedence) out_ += ')';
  }

  void call(std::string_view opening, const Expr& expr, std::string_view closing) {
    out_ += opening;
    for (size_t i = 0; i < expr->args.size(); ++i) {
      if (i > 0) out_ += ", ";
      operand(expr, i, 0);
    }
    out_ += closing;
  }

  /// Beside a value of two bytes or more, `apply` gives a plain number that value's dtype.
  void operand(const Expr& expr, size_t index, int outer_precedence) {
    std::optional<DType> known;
    if (operand_count(expr.kind()) == 2) {
      const Expr& other = expr[1 - index];
      if (other.kind() != ExprKind::Const && size_of(other.dtype()) >= 2) known = other.dtype();
    }
    write(expr[index], outer_precedence, known);
  }

  std::string literal(const Expr& value, bool dtype_is_known) const {
    const DType dtype = value.dtype();
    if (dtype == DType::Bool) return value.is(0) ? "false" : "true";
    if (is_float(dtype)) {
      return float_literal(dtype, value->bits, !shows_dtypes_ || dtype_is_known || dtype == DType::F32);
    }
    const bool is_signed = is_signed_integer(dtype);
    const int64_t number = *value.as_int();
    const bool fits_int32 = number == static_cast<int32_t>(number) && (is_signed || number >= 0);
    const bool plain = !shows_dtypes_ || (fits_int32 ? dtype_is_known || dtype == DType::I32 : dtype == DType::I64);
    return cat(is_signed ? cat(number) : cat(value->bits), plain ? "" : short_name(dtype));
  }

  std::function<std::string(Param)> name_;
  bool shows_dtypes_;
  std::string out_;
};

const std::string& own_name(const Kernel& kernel, Param id) {
  return std::visit([&](auto typed) -> const std::string& { return kernel[typed].name; }, id);
}

}  // namespace

std::string spell(std::string_view name) {
  const bool bare = !name.empty() && bare_name_length(name) == name.size() && without_serial(name) == name;
  return bare ? std::string(name) : quoted(name);
}

std::string Names::plain(Param id) const {
  const VarId* var = std::get_if<VarId>(&id);
  return cat(var != nullptr && kernel_[*var].is_hidden ? '$' : '%', spell(own_name(kernel_, id)));
}

const std::string& Names::declare(Param id) {
  std::string name = plain(id);
  if (const int serial = namesakes_[name]++; serial > 0) name += cat('.', serial);
  declared_.push_back(id);
  return spellings_[id].emplace_back(std::move(name));
}

std::string Names::operator[](Param id) const {
  const auto found = spellings_.find(id);
  if (found != spellings_.end() && !found->second.empty()) return found->second.back();
  // Out of scope. It must not pass for a namesake that is in scope.
  return namesakes_.contains(plain(id)) ? plain(id) + ".unbound" : plain(id);
}

void Names::forget(size_t mark) {
  for (; declared_.size() > mark; declared_.pop_back()) {
    spellings_[declared_.back()].pop_back();
    if (const auto count = namesakes_.find(plain(declared_.back())); --count->second == 0) namesakes_.erase(count);
  }
}

std::string print_expr(const Names& names, const Expr& expr, std::optional<DType> known) {
  return ExprPrinter([&](Param id) { return names[id]; }, true).print(expr, known);
}

}  // namespace jumar::ir::text

namespace jumar::ir {

std::string print(const Kernel& kernel, const Expr& expr) { return text::print_expr(text::Names(kernel), expr); }

std::string describe(const Kernel& kernel, const Expr& expr) {
  return text::ExprPrinter([&](Param id) { return text::own_name(kernel, id); }, false).print(expr, std::nullopt);
}

}  // namespace jumar::ir
