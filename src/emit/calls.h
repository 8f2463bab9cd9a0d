/// An instruction as a call of Ascend C's basic API: one spelling for each Form of the table.
#pragma once

#include <string>
#include <vector>

#include "emit/expressions.h"

namespace jumar::emit {

struct Call {
  std::vector<std::string> before;  ///< Whole statements.
  std::string function;
  std::vector<std::string> arguments;
  std::vector<std::string> after;
};

/// Takes names for what `before` declares. Throws a DiagnosticError at `loc` if no overload takes these operands.
Call spell(const ir::Kernel& kernel, const ir::Instr& instr, const SourceLoc& loc, Names& names,
           Expressions& expressions);

}  // namespace jumar::emit
