/// Chooses the flags and barriers of one Body.
#pragma once

#include "passes/ordering/conflicts.h"
#include "passes/ordering/flags.h"

namespace jumar::passes::ordering {

/// Adds links until every conflict that the compiler owes is ordered. Then leaves in each touch, and returns, what
/// code around the body can count on.
Relay place_links(const Core& core, Families& families, Body& body);

}  // namespace jumar::passes::ordering
