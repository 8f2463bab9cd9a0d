#pragma once

#include "passes/lowering/fractals.h"

namespace jumar::passes {

/// A product of operands in L0, or in L1 and then loaded into scratch in L0, as many columns of k at a time as fit
/// twice. `multi_buffer` makes the scratch of all products two slots, which they take turns in.
void lower_gemm(Writer& w, const ir::Tile& gemm);

/// Zeroes a matrix in L0C, which only a product can write.
void clear_accumulator(Writer& w, const Matrix& matrix);

/// The start of a matrix in L0A or L0B.
ir::Element operand_start(const Writer& w, const Matrix& matrix);

}  // namespace jumar::passes
