/// Operations that the vector unit lacks, in terms of those that it has.
#pragma once

#include <functional>
#include <optional>

#include "ir/expr.h"
#include "passes/analysis/bounds.h"

namespace jumar::passes {

/// Computes a value once and returns a cheap expression for it.
using Share = std::function<ir::Expr(const ir::Expr&)>;

/// Sigmoid, tanh, erf, sine, cosine and power, which are computed in float32. docs/language.md gives their errors.
constexpr bool is_composite(ir::ExprKind kind) { return kind >= ir::ExprKind::Sigmoid && kind <= ir::ExprKind::Pow; }
ir::Expr expand_composite(const ir::Expr& expr, const Share& share);

/// The rounding to give a Cast instruction that does exactly what a Cast expression says, if there is one.
std::optional<Rounding> direct_cast(DType from, DType to, Rounding rounding);

/// A Cast as two casts that come closer to what the chip has; none if only scalar code can do it.
std::optional<ir::Expr> expand_cast(const ir::Expr& expr);

/// An arithmetic operation on a dtype that its instruction lacks, in terms of others; none if only scalar code can do
/// it.
std::optional<ir::Expr> expand_arithmetic(const ir::Expr& expr, const Share& share);

/// An integer quotient or remainder of a value that is never negative; none if only scalar code can do it.
std::optional<ir::Expr> expand_division(const ir::Expr& expr, const Bounds& bounds, const Share& share);

/// Whether `expr` is an int32 that float32 holds exactly.
bool is_exact_in_float(const ir::Expr& expr, const Bounds& bounds);

/// A comparison in terms of those that the vector unit makes exactly; none if only scalar code can do it.
std::optional<ir::Expr> expand_comparison(const ir::Expr& expr, const Bounds& bounds, const Share& share);

}  // namespace jumar::passes
