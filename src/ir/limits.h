/// How large a kernel may be, whichever front end or parser made it. docs/limits.md states these.
#pragma once

#include "ir/stmt.h"

namespace jumar::ir {

/// Passes walk statements and expressions by recursion, so these two bound the stack.
inline constexpr int kMaxNesting = 256;
inline constexpr int kMaxExpressionParts = 4096;
/// As a front end makes them, before lowering. This bounds the time and the memory to compile.
inline constexpr int kMaxStatements = 50'000;
inline constexpr int kMaxRank = 64;

/// Each throws a DiagnosticError beyond its limit.
void check_nesting(size_t depth, SourceLoc loc);
void check_statements(int64_t count, SourceLoc loc);
/// Both of the above.
void check_size(const Block& body);

}  // namespace jumar::ir
