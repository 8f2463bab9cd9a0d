/// Changes to a kernel that several passes make.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "ir/kernel.h"

namespace jumar::passes {

void append(ir::Block& block, ir::Block more);

/// Lets `change` point each of a statement's own references elsewhere. A single element comes with no extents.
void redirect(ir::Stmt& stmt, const std::function<void(ir::Region&)>& change);
/// The same for a statement and all the statements inside it.
void redirect_all(ir::Stmt& stmt, const std::function<void(ir::Region&)>& change);

/// Replaces a variable in a block, at any depth.
void substitute(ir::Block& block, ir::VarId var, const ir::Expr& value);

/// Removes bindings that nothing reads, and control flow with nothing in it.
void remove_dead_code(ir::Block& block);

/// A hidden GM parameter, named after what it carries, with a slot of this shape for each block.
ir::BufferId add_workspace(ir::Kernel& kernel, const std::string& carried, DType dtype, std::vector<ir::Expr> shape,
                           SourceLoc loc);

}  // namespace jumar::passes
