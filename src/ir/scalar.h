/// The meaning of scalar expressions, shared by constant folding and the executor.
#pragma once

#include "ir/expr.h"

namespace jumar::ir {

/// Sign- or zero-extends an integer or bool.
int64_t to_integer(DType dtype, Bits bits);
double to_double(DType dtype, Bits bits);
Bits from_double(DType dtype, double value);

/// A Cast with Rounding::None.
Bits convert(DType from, DType to, Bits bits);

/// A kind of one or two operands of `dtype`, other than Cast and Bitcast. `b` is ignored if it takes one.
Bits evaluate(ExprKind kind, DType dtype, Bits a, Bits b);

}  // namespace jumar::ir
