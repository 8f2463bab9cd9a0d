/// Which buffers a piece of code touches. Views count as their roots.
#pragma once

#include <functional>
#include <map>
#include <set>

#include "ir/kernel.h"
#include "ir/walk.h"

namespace jumar::passes {

using ReferenceAction = std::function<void(const ir::Stmt&, const ir::Reference&)>;

/// The references of a statement and of all the statements inside it, in order.
void for_each_reference_in(const ir::Stmt& stmt, const ReferenceAction& action);
void for_each_reference_in(const ir::Block& block, const ReferenceAction& action);

bool touches(const ir::Kernel& kernel, const ir::Stmt& stmt, ir::BufferId root);
bool reads(const ir::Kernel& kernel, const ir::Stmt& stmt, ir::BufferId root);
bool writes(const ir::Kernel& kernel, const ir::Stmt& stmt, ir::BufferId root);
std::set<ir::BufferId> written_in(const ir::Kernel& kernel, const ir::Block& block);

/// How often a statement or a block refers to each buffer.
template <typename Code>
std::map<ir::BufferId, int> count_references(const ir::Kernel& kernel, const Code& code) {
  std::map<ir::BufferId, int> counts;
  for_each_reference_in(code, [&](const ir::Stmt&, const ir::Reference& r) { ++counts[kernel.root(r.buffer)]; });
  return counts;
}

/// The pipe on which a statement of instruction IR makes one of its references.
Pipe pipe_of(const ir::Kernel& kernel, const ir::Stmt& stmt, const ir::Reference& reference);

/// Whether it is an instruction for which the vendor's library overwrites the top of UB.
bool takes_library_scratch(const ir::Stmt& stmt);

/// The axis variables of a Map.
std::vector<ir::VarId> axis_vars(const ir::Map& map);

/// The box that a Map certainly writes: one element along each axis that is not simply one of its own.
ir::Region written_by(const ir::Map& map);

/// Whether a Map gives every element one value, which is all that the cube core's memories can be filled with.
bool is_fill(const ir::Map& map);

}  // namespace jumar::passes
