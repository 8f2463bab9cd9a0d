#pragma once

#include "ir/kernel.h"

namespace jumar::ir {

/// Checks that the kernel is well formed (scopes, ranks, dtypes of expressions, operand counts) and that each of its
/// facts holds. Throws a DiagnosticError with Code::InvalidKernel. The chip's own rules are not its business.
void verify(const Kernel& kernel);

}  // namespace jumar::ir
