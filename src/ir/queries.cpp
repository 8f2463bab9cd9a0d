#include "ir/queries.h"

#include <algorithm>

namespace jumar::ir {

int node_count(const Expr& expr) {
  int count = 0;
  visit(expr, [&](const Expr&) { ++count; });
  return count;
}

bool is_all_zero_bits(const Expr& expr) { return expr.kind() == ExprKind::Const && expr->bits == 0; }

bool are_all_zero(std::span<const Expr> indices) {
  return std::ranges::all_of(indices, [](const Expr& index) { return index.is(0); });
}

bool uses_any(const Expr& expr, std::span<const VarId> vars) {
  return contains(
      expr, [&](const Expr& e) { return e.kind() == ExprKind::Var && std::ranges::find(vars, e->var) != vars.end(); });
}

bool is_stable(const Kernel& kernel, const Expr& expr) {
  return !contains(expr, [&](const Expr& e) {
    return e.kind() == ExprKind::Load || (e.kind() == ExprKind::Var && kernel[e->var].is_mutable);
  });
}

std::vector<Expr> conjuncts_of(const Expr& condition) {
  if (condition.kind() != ExprKind::And) return {condition};
  std::vector<Expr> parts = conjuncts_of(condition[0]);
  for (Expr& part : conjuncts_of(condition[1])) parts.push_back(std::move(part));
  return parts;
}

bool is_loop(const Stmt& stmt) { return stmt.as<For>() != nullptr || stmt.as<While>() != nullptr; }

const Instr* as_instr(const Stmt& stmt, Op op) {
  const auto* instr = stmt.as<Instr>();
  return instr != nullptr && instr->op == op ? instr : nullptr;
}

Tile* as_tile(Stmt& stmt, TileKind kind) {
  Tile* tile = stmt.as<Tile>();
  return tile != nullptr && tile->kind == kind ? tile : nullptr;
}

const Tile* as_tile(const Stmt& stmt, TileKind kind) { return as_tile(const_cast<Stmt&>(stmt), kind); }

std::set<VarId> variables_read(const Stmt& stmt) {
  std::set<VarId> read;
  for_each_expr(stmt, [&](const Expr& root) {
    visit(root, [&](const Expr& expr) {
      if (expr.kind() == ExprKind::Var) read.insert(expr->var);
    });
  });
  return read;
}

const Stmt* find_stmt(const Block& block, const std::function<bool(const Stmt&)>& test) {
  for (const Stmt& stmt : block) {
    if (test(stmt)) return &stmt;
    for (const Block* inner : blocks_of(stmt)) {
      if (const Stmt* found = find_stmt(*inner, test)) return found;
    }
  }
  return nullptr;
}

bool has_instr(const Block& block, Op op) {
  return find_stmt(block, [op](const Stmt& stmt) { return as_instr(stmt, op) != nullptr; }) != nullptr;
}

}  // namespace jumar::ir
