/// The mask register: what a vector call runs under, and what it leaves behind.
#pragma once

#include "isa/instruction.h"

namespace jumar::ascendc {

class Run;

/// Issues a vector instruction whose mask fields are as its call gave them.
void issue_masked(Run& run, Instruction& instruction);

}  // namespace jumar::ascendc
