#pragma once

#include "ir/expr.h"

namespace jumar::ir {

/// An integer expression multiplied out, with like terms gathered and exact divisions done, so that the length of
/// `x[(i + 1) * n : (i + 2) * n]` comes out as `n`. Assumes that nothing overflows.
Expr gather_terms(const Expr& expr);

}  // namespace jumar::ir
