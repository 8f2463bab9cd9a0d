/// Which parts of a file belong to other chips, as far as its own `#if` lines tell.
#pragma once

#include <vector>

#include "driver/tokens.h"

namespace jumar::driver {

/// For each token, whether an A2 build may see it. Only a condition that rests on the chip's macros alone is decided.
std::vector<bool> live_tokens(const Tokens& tokens);

}  // namespace jumar::driver
