/// Scalar expressions as C++ that means exactly what ir/scalar.h says, given a compiler whose signed integers wrap.
#pragma once

#include <string>
#include <string_view>

#include "emit/helpers.h"
#include "emit/names.h"

namespace jumar::emit {

/// The C++ type of a scalar, and that of a tensor's elements: the API moves no tensors of bool.
std::string_view scalar_type(DType dtype);
inline std::string_view element_type(DType dtype) { return scalar_type(dtype == DType::Bool ? DType::U8 : dtype); }

std::string hexadecimal(uint64_t value);

class Expressions {
 public:
  explicit Expressions(const Names& names) : names_(names) {}

  /// Text whose C++ type is the expression's own, as template deduction needs.
  std::string typed(const ir::Expr& expr) { return print(expr, Need::Type).text; }
  /// Text with the right value but perhaps a narrower type, for a place that converts it anyway.
  std::string value(const ir::Expr& expr) { return print(expr, Need::Value).text; }
  /// `tensor[index]`, or the tensor alone from its start.
  std::string tensor(const ir::Element& element);
  /// The float whose bits are the value of the C++ expression `bits`.
  std::string from_bits(DType dtype, std::string_view bits) {
    return call(Helper::BitCast, bits, scalar_type(dtype)).text;
  }

  /// Those that the text so far calls.
  Helpers helpers() const { return helpers_; }

 private:
  enum class Need : uint8_t { Type, Value };
  /// From the loosest.
  enum class Binding : uint8_t { Choice, Or, And, Bitwise, Comparison, Shift, Sum, Product, Prefix, Primary };
  struct Text {
    std::string text;
    Binding binding = Binding::Primary;

    std::string at_least(Binding wanted) const { return binding >= wanted ? text : '(' + text + ')'; }
  };

  static Binding binding_of(ir::ExprKind kind);
  static Text infix(ir::ExprKind kind, const Text& left, const Text& right);
  static Text prefix(char symbol, const Text& operand);
  static Text convert(DType dtype, const Text& operand);
  static Text from_float(DType dtype, const Text& operand);

  Text print(const ir::Expr& expr, Need need);
  Text constant(DType dtype, ir::Bits bits, Need need);
  Text cast(const ir::Expr& expr, Need need);
  Text as_float(const ir::Expr& expr);
  Text float_operation(const ir::Expr& expr);
  Text integer_operation(const ir::Expr& expr);
  Text integer_infix(const ir::Expr& expr);
  Text integer_call(Helper helper, const ir::Expr& expr);
  Text call(Helper helper, std::string_view arguments, std::string_view type = {});

  const Names& names_;
  Helpers helpers_;
};

}  // namespace jumar::emit
