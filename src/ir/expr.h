/// Scalar expressions: immutable, shared and typed. Inside a Map they stand for one element of a tile.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "support/dtype.h"

namespace jumar::ir {

/// Indices into the kernel's tables. Names serve only printing.
enum class VarId : int32_t {};
enum class BufferId : int32_t {};

/// X(kind, name, operands). Operands of arithmetic have the result's dtype, and integers wrap. Integer Div and Mod
/// truncate, as the chip's do, and give 0 for a zero divisor. Shift counts are taken modulo the promoted width (32 or
/// 64). Min and Max propagate NaN. 16-bit floats are computed in float32 and rounded after each operation. And, Or and
/// Select evaluate no more operands than they need. The kinds from Rsqrt on exist only in tile IR.
// clang-format off
#define JUMAR_EXPR_KINDS(X) X(Const, "const", 0) X(Var, "var", 0) X(Load, "load", 0) \
  X(Add, "+", 2) X(Sub, "-", 2) X(Mul, "*", 2) X(Div, "/", 2) X(Mod, "%", 2) X(Min, "min", 2) X(Max, "max", 2) \
  X(Shl, "<<", 2) X(Shr, ">>", 2) X(BitAnd, "&", 2) X(BitOr, "|", 2) X(BitXor, "^", 2) X(BitNot, "~", 1) \
  X(Neg, "neg", 1) X(Abs, "abs", 1) X(Sqrt, "sqrt", 1) \
  X(Lt, "<", 2) X(Le, "<=", 2) X(Gt, ">", 2) X(Ge, ">=", 2) X(Eq, "==", 2) X(Ne, "!=", 2) \
  X(And, "&&", 2) X(Or, "||", 2) X(Not, "!", 1) X(Select, "select", 3) X(Cast, "cast", 1) X(Bitcast, "bitcast", 1) \
  X(Rsqrt, "rsqrt", 1) X(Reciprocal, "reciprocal", 1) X(Exp, "exp", 1) X(Log, "log", 1) X(Sigmoid, "sigmoid", 1) \
  X(Tanh, "tanh", 1) X(Erf, "erf", 1) X(Sin, "sin", 1) X(Cos, "cos", 1) X(Pow, "pow", 2) \
  X(LeakyRelu, "leaky_relu", 2) X(MulAdd, "mul_add", 3)
// clang-format on

enum class ExprKind : uint8_t {
#define JUMAR_ENUMERATOR(kind, name, operands) kind,
  JUMAR_EXPR_KINDS(JUMAR_ENUMERATOR)
#undef JUMAR_ENUMERATOR
};

std::string_view name_of(ExprKind kind);
std::optional<ExprKind> parse_expr_kind(std::string_view name);
int operand_count(ExprKind kind);
constexpr bool is_comparison(ExprKind kind) { return kind >= ExprKind::Lt && kind <= ExprKind::Ne; }
constexpr bool is_tile_only(ExprKind kind) { return kind >= ExprKind::Rsqrt; }

/// A value of any dtype as its bits, zero-extended: the form that memory and instruction fields hold.
using Bits = uint64_t;

class Expr;
struct ExprNode {
  ExprKind kind;
  DType dtype;
  /// Cast: how it rounds. None is C's way: truncation and wrapping to integers, ties to even to floats. A float that
  /// an integer cannot hold saturates and NaN gives 0. A named rounding from a float to its own dtype rounds to a whole
  /// number. In instruction IR every Cast has None.
  Rounding rounding = Rounding::None;
  Bits bits = 0;           ///< Const.
  VarId var{};             ///< Var.
  BufferId buffer{};       ///< Load.
  std::vector<Expr> args;  ///< Operands, or a Load's indices.
};

class Expr {
 public:
  /// No expression: only where a field says that it is optional.
  Expr() = default;
  /// An int32 constant, or an int64 one if it does not fit.
  Expr(int64_t value);  // NOLINT(google-explicit-constructor)
  /// As is: the functions below check and fold.
  explicit Expr(ExprNode node);

  bool defined() const { return node_ != nullptr; }
  const ExprNode* operator->() const { return node_.get(); }
  const ExprNode& operator*() const { return *node_; }
  const Expr& operator[](size_t index) const { return node_->args[index]; }
  ExprKind kind() const { return node_->kind; }
  DType dtype() const { return node_->dtype; }

  /// The value of an integer or bool constant.
  std::optional<int64_t> as_int() const;
  bool is(int64_t value) const { return as_int() == value; }

  /// Same structure.
  bool operator==(const Expr& other) const;

 private:
  std::shared_ptr<const ExprNode> node_;
};

Expr constant(DType dtype, int64_t value);
Expr float_constant(DType dtype, double value);
Expr constant_of_bits(DType dtype, Bits bits);
Expr variable(VarId var, DType dtype);
Expr load(BufferId buffer, DType dtype, std::vector<Expr> indices);
Expr cast(DType dtype, const Expr& value, Rounding rounding = Rounding::None);
Expr bitcast(DType dtype, const Expr& value);

/// Any kind from Add on, but Cast and Bitcast. Brings operands to one dtype (a constant takes that of the other side
/// where it can; otherwise floats win over integers and the wider over the narrower) and folds constants and
/// identities. Throws a DiagnosticError without a location if the kind does not exist for the dtype.
Expr apply(ExprKind kind, std::vector<Expr> operands);

/// `expr` with other operands or indices.
Expr with_args(const Expr& expr, std::vector<Expr> args);

inline Expr operator+(const Expr& a, const Expr& b) { return apply(ExprKind::Add, {a, b}); }
inline Expr operator-(const Expr& a, const Expr& b) { return apply(ExprKind::Sub, {a, b}); }
inline Expr operator*(const Expr& a, const Expr& b) { return apply(ExprKind::Mul, {a, b}); }
inline Expr operator/(const Expr& a, const Expr& b) { return apply(ExprKind::Div, {a, b}); }
inline Expr operator%(const Expr& a, const Expr& b) { return apply(ExprKind::Mod, {a, b}); }
inline Expr min(const Expr& a, const Expr& b) { return apply(ExprKind::Min, {a, b}); }
inline Expr max(const Expr& a, const Expr& b) { return apply(ExprKind::Max, {a, b}); }
inline Expr less(const Expr& a, const Expr& b) { return apply(ExprKind::Lt, {a, b}); }
inline Expr equal(const Expr& a, const Expr& b) { return apply(ExprKind::Eq, {a, b}); }
inline Expr both(const Expr& a, const Expr& b) { return apply(ExprKind::And, {a, b}); }
inline Expr either(const Expr& a, const Expr& b) { return apply(ExprKind::Or, {a, b}); }
inline Expr negation(const Expr& a) { return apply(ExprKind::Not, {a}); }
inline Expr select(const Expr& test, const Expr& a, const Expr& b) { return apply(ExprKind::Select, {test, a, b}); }

}  // namespace jumar::ir
