/// Functions that an emitted file defines where C++ has no operator with the IR's meaning.
#pragma once

#include <string>
#include <string_view>

#include "support/enum_set.h"

namespace jumar::emit {

/// Each may use those before it.
enum class Helper : uint8_t { BitCast, MinOf, MaxOf, AbsOf, DivOrZero, ModOrZero, SaturateTo, UnsignedToFloat };
using Helpers = EnumSet<Helper>;

std::string_view name_of(Helper helper);

/// Their definitions, each followed by a blank line. `qualifiers` is "__aicore__ inline", or "inline" for the host.
std::string define(Helpers helpers, std::string_view qualifiers);

}  // namespace jumar::emit
