/// Which parts of a file belong to other chips or other builds, as far as its own `#if` lines tell.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "driver/tokens.h"

namespace jumar::driver {

/// The text of each macro that is known to be defined.
using Macros = std::map<std::string, std::string, std::less<>>;

/// For each token, whether an A2 build may see it. A condition is decided only if it rests on the chip's macros, on
/// `macros`, and on those that the file has certainly defined by then.
std::vector<bool> live_tokens(const Tokens& tokens, Macros macros = {});

}  // namespace jumar::driver
