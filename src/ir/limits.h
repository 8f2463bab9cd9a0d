/// How large a kernel may be, whichever front end or parser made it. docs/limits.md states these.
#pragma once

namespace jumar::ir {

/// Passes walk statements and expressions by recursion, so these two bound the stack.
inline constexpr int kMaxNesting = 256;
inline constexpr int kMaxExpressionParts = 4096;
/// Before lowering. Some passes compare statements in pairs, so this bounds the time to compile.
inline constexpr int kMaxStatements = 20'000;

}  // namespace jumar::ir
