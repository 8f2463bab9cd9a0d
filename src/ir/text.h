/// The IR as text, described in docs/ir.md. Parsing what was printed gives the same kernel.
#pragma once

#include <string>
#include <string_view>

#include "ir/kernel.h"

namespace jumar::ir {

/// Without locations the text is easier to read and to compare, and a parsed kernel points into the text itself.
std::string print(const Kernel& kernel, bool with_locations = false);
std::string print(const Kernel& kernel, const Expr& expr);
/// For messages to the user: plain names, and numbers without their dtypes.
std::string describe(const Kernel& kernel, const Expr& expr);

/// Does not verify the kernel. Throws a DiagnosticError that points into `file`.
Kernel parse(std::string_view text, std::string_view file);

}  // namespace jumar::ir
