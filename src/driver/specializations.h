/// g++ refuses an explicit specialisation inside a class, which the vendor's compiler takes.
#pragma once

#include "driver/edits.h"

namespace jumar::driver {

/// Turns each into a template with the parameters of the one that it specialises, constrained to its arguments.
void constrain_member_specializations(const Tokens& tokens, Edits& edits);

}  // namespace jumar::driver
