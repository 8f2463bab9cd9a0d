#pragma once

#include <set>

#include "ir/kernel.h"

namespace jumar::passes {

/// In the Ascend C dialect the order between cube and vector statements in the text means nothing: a read of a
/// workspace pairs with the other side's write of the same trip, even if that is listed later or in a loop of its own.
/// This fuses such loops and moves such reads down, keeping each side's own order, until the text is a valid order to
/// run them in. It takes the form that `assign_cores` leaves.
void interleave(ir::Kernel& kernel, const std::set<ir::BufferId>& shared);

}  // namespace jumar::passes
