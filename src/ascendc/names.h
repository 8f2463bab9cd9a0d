/// The user's names for buffers, read from the text of the call that a diagnostic points at.
#pragma once

#include <array>
#include <string>

#include "isa/op.h"
#include "support/source_loc.h"

namespace jumar::ascendc {

using OperandNames = std::array<std::string, kMaxOperands>;

/// A name is left empty unless the line holds just one call of `op`, and the argument is plainly a variable.
OperandNames operand_names_at(const SourceLoc& loc, Op op);

/// The variable that the line calls `method` on: "inQueue" of `inQueue.AllocTensor<T>()`. Empty if that is not plain.
std::string receiver_at(const SourceLoc& loc, std::string_view method);

}  // namespace jumar::ascendc
