/// Which buffers a piece of code touches. Views count as their roots.
#pragma once

#include <functional>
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

/// The statement as a Tile of this kind, or null.
ir::Tile* as_tile(ir::Stmt& stmt, ir::TileKind kind);
const ir::Tile* as_tile(const ir::Stmt& stmt, ir::TileKind kind);

/// The axis variables of a Map.
std::vector<ir::VarId> axis_vars(const ir::Map& map);
bool uses_any(const ir::Expr& expr, std::span<const ir::VarId> vars);

/// Whether a Map gives every element one value, which is all that the cube core's memories can be filled with.
bool is_fill(const ir::Map& map);

/// Lets `change` point each of a statement's own references elsewhere. A single element comes with no extents.
void redirect(ir::Stmt& stmt, const std::function<void(ir::Region&)>& change);

/// Replaces a variable in a block, at any depth.
void substitute(ir::Block& block, ir::VarId var, const ir::Expr& value);

}  // namespace jumar::passes
