#include "passes/analysis/uses.h"

#include <algorithm>

namespace jumar::passes {

using namespace ir;

namespace {

bool has_access(const Kernel& kernel, const Stmt& stmt, BufferId root, std::optional<Access> other_than) {
  bool found = false;
  for_each_reference_in(stmt, [&](const Stmt&, const Reference& reference) {
    found |= kernel.root(reference.buffer) == root && reference.access != other_than;
  });
  return found;
}

}  // namespace

void for_each_reference_in(const Stmt& stmt, const ReferenceAction& action) {
  for_each_reference(stmt, [&](const Reference& reference) { action(stmt, reference); });
  for (const Block* inner : blocks_of(stmt)) for_each_reference_in(*inner, action);
}

void for_each_reference_in(const Block& block, const ReferenceAction& action) {
  for (const Stmt& stmt : block) for_each_reference_in(stmt, action);
}

bool touches(const Kernel& kernel, const Stmt& stmt, BufferId root) {
  return has_access(kernel, stmt, root, std::nullopt);
}
bool reads(const Kernel& kernel, const Stmt& stmt, BufferId root) {
  return has_access(kernel, stmt, root, Access::Write);
}
bool writes(const Kernel& kernel, const Stmt& stmt, BufferId root) {
  return has_access(kernel, stmt, root, Access::Read);
}

std::set<BufferId> written_in(const Kernel& kernel, const Block& block) {
  std::set<BufferId> written;
  for_each_reference_in(block, [&](const Stmt&, const Reference& r) {
    if (r.access != Access::Read) written.insert(kernel.root(r.buffer));
  });
  return written;
}

Tile* as_tile(Stmt& stmt, TileKind kind) {
  Tile* tile = stmt.as<Tile>();
  return tile != nullptr && tile->kind == kind ? tile : nullptr;
}

const Tile* as_tile(const Stmt& stmt, TileKind kind) { return as_tile(const_cast<Stmt&>(stmt), kind); }

std::vector<VarId> axis_vars(const Map& map) {
  std::vector<VarId> vars;
  vars.reserve(map.axes.size());
  for (const Map::Axis& axis : map.axes) vars.push_back(axis.var);
  return vars;
}

bool uses_any(const Expr& expr, std::span<const VarId> vars) {
  return contains(expr, [&](const Expr& e) {
    return e.kind() == ExprKind::Var && std::find(vars.begin(), vars.end(), e->var) != vars.end();
  });
}

bool is_fill(const Map& map) { return !has_load(map.value) && !uses_any(map.value, axis_vars(map)); }

void redirect(Stmt& stmt, const std::function<void(Region&)>& change) {
  const auto move = [&](Element& element) {
    Region region{element.buffer, std::move(element.indices)};
    change(region);
    element = region.start();
  };
  for_each_expr(stmt, [&](Expr& root) {
    root = rewrite(root, [&](const Expr& expr) {
      if (expr.kind() != ExprKind::Load) return expr;
      Element element{expr->buffer, expr->args};
      move(element);
      return ir::load(element.buffer, expr.dtype(), std::move(element.indices));
    });
  });
  if (auto* store = stmt.as<Store>()) move(store->target);
  if (auto* map = stmt.as<Map>()) move(map->target);
  if (auto* instr = stmt.as<Instr>()) std::ranges::for_each(instr->operands, move);
  if (auto* tile = stmt.as<Tile>()) std::ranges::for_each(tile->regions, change);
}

void substitute(Block& block, VarId var, const Expr& value) {
  for_each_stmt(block,
                [&](Stmt& stmt) { for_each_expr(stmt, [&](Expr& expr) { expr = ir::substitute(expr, var, value); }); });
}

}  // namespace jumar::passes
