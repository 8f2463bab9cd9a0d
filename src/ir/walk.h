/// The one place that knows where a statement keeps its expressions, buffers and blocks.
#pragma once

#include <functional>
#include <vector>

#include "ir/stmt.h"

namespace jumar::ir {

/// `expr` and all below it, parents first.
void visit(const Expr& expr, const std::function<void(const Expr&)>& action);
bool contains(const Expr& expr, const std::function<bool(const Expr&)>& test);
bool uses(const Expr& expr, VarId var);
bool has_load(const Expr& expr);

/// Rebuilds children first and passes each node to `change`. An untouched subtree comes back as it was.
Expr rewrite(const Expr& expr, const std::function<Expr(const Expr&)>& change);
Expr substitute(const Expr& expr, VarId var, const Expr& value);

/// The blocks directly inside a statement.
std::vector<Block*> blocks_of(Stmt& stmt);
std::vector<const Block*> blocks_of(const Stmt& stmt);

/// A statement's own defined expressions, indices and extents included, but none of its blocks'.
void for_each_expr(Stmt& stmt, const std::function<void(Expr&)>& action);
void for_each_expr(const Stmt& stmt, const std::function<void(const Expr&)>& action);

/// A buffer and the indices of the first element that a statement touches in it.
struct Reference {
  BufferId buffer;
  const std::vector<Expr>& indices;
  Access access;
  bool by_load;  ///< From inside an expression.
};
/// A statement's own references: its operands or target in order, then its loads.
void for_each_reference(const Stmt& stmt, const std::function<void(const Reference&)>& action);

/// Every statement at any depth, parents first.
void for_each_stmt(Block& block, const std::function<void(Stmt&)>& action);
void for_each_stmt(const Block& block, const std::function<void(const Stmt&)>& action);

/// Replaces every statement, children first, with what `change` appends to `out`.
void expand(Block& block, const std::function<void(Stmt&& stmt, Block& out)>& change);

}  // namespace jumar::ir
