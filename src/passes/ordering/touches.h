/// The accesses of statements and of whole loops.
#pragma once

#include "passes/ordering/conflicts.h"

namespace jumar::passes::ordering {

/// Binds to variables the loads that a flag may have to follow before the rest of their statement: those of a test, of
/// a loop's bounds, and those from bytes that the same instruction may write.
void separate_loads(ir::Kernel& kernel, ir::Block& block);

/// Those of a statement with no blocks. `is_atomic` says how the core stores to GM there.
std::vector<Touch> touches_of(const Core& core, const ir::Stmt& stmt, bool is_atomic);

/// Those of all the trips of the current loop.
std::vector<Touch> over_all_trips(const Core& core, std::vector<Touch> touches);

}  // namespace jumar::passes::ordering
