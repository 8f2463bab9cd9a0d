#include "ir/walk.h"

#include <algorithm>

namespace jumar::ir {
namespace {

template <typename... Cases>
struct Overloaded : Cases... {
  using Cases::operator()...;
};
template <typename... Cases>
Overloaded(Cases...) -> Overloaded<Cases...>;

Access destination_access(const Tile& tile) {
  const bool accumulates = tile.flags.contains(TileFlag::Accumulate) || tile.flags.contains(TileFlag::Atomic) ||
                           (tile.kind == TileKind::Gemm && !tile.args[0].is(1));
  return accumulates ? Access::ReadWrite : Access::Write;
}

}  // namespace

void visit(const Expr& expr, const std::function<void(const Expr&)>& action) {
  action(expr);
  for (const Expr& arg : expr->args) visit(arg, action);
}

bool contains(const Expr& expr, const std::function<bool(const Expr&)>& test) {
  return test(expr) || std::ranges::any_of(expr->args, [&](const Expr& arg) { return contains(arg, test); });
}

bool uses(const Expr& expr, VarId var) {
  return contains(expr, [var](const Expr& e) { return e.kind() == ExprKind::Var && e->var == var; });
}

bool has_load(const Expr& expr) {
  return contains(expr, [](const Expr& e) { return e.kind() == ExprKind::Load; });
}

Expr rewrite(const Expr& expr, const std::function<Expr(const Expr&)>& change) {
  std::vector<Expr> args;
  args.reserve(expr->args.size());
  bool changed = false;
  for (const Expr& arg : expr->args) {
    args.push_back(rewrite(arg, change));
    changed |= &*args.back() != &*arg;
  }
  if (!changed) return change(expr);
  const Expr rebuilt = with_args(expr, std::move(args));
  return change(rebuilt);
}

Expr substitute(const Expr& expr, VarId var, const Expr& value) {
  return rewrite(
      expr, [&](const Expr& e) { return e.kind() == ExprKind::Var && e->var == var ? cast(e.dtype(), value) : e; });
}

std::vector<Block*> blocks_of(Stmt& stmt) {
  if (auto* branch = stmt.as<If>()) return {&branch->then_body, &branch->else_body};
  if (auto* loop = stmt.as<For>()) return {&loop->body};
  if (auto* loop = stmt.as<While>()) return {&loop->body};
  if (auto* side = stmt.as<OnCore>()) return {&side->body};
  if (auto* stage = stmt.as<Lagged>()) return {&stage->body};
  return {};
}

std::vector<const Block*> blocks_of(const Stmt& stmt) {
  const std::vector<Block*> blocks = blocks_of(const_cast<Stmt&>(stmt));
  return {blocks.begin(), blocks.end()};
}

void for_each_expr(Stmt& stmt, const std::function<void(Expr&)>& action) {
  const auto each = [&](auto& exprs) {
    for (Expr& expr : exprs) {
      if (expr.defined()) action(expr);
    }
  };
  std::visit(Overloaded{
                 [&](Let& let) { action(let.value); },
                 [&](Assign& assign) { action(assign.value); },
                 [&](Store& store) {
                   each(store.target.indices);
                   action(store.value);
                 },
                 [&](If& branch) { action(branch.condition); },
                 [&](For& loop) {
                   action(loop.begin);
                   action(loop.end);
                 },
                 [&](While& loop) { action(loop.condition); },
                 [&](OnCore&) {},
                 [&](Lagged&) {},
                 [&](Print& print) { each(print.args); },
                 [&](Instr& instr) {
                   for (Element& operand : instr.operands) each(operand.indices);
                   each(instr.fields);
                 },
                 [&](Map& map) {
                   for (Map::Axis& axis : map.axes) action(axis.extent);
                   each(map.target.indices);
                   action(map.value);
                 },
                 [&](Tile& tile) {
                   for (Region& region : tile.regions) {
                     each(region.origin);
                     each(region.extents);
                   }
                   each(tile.args);
                 },
             },
             stmt.node);
}

void for_each_expr(const Stmt& stmt, const std::function<void(const Expr&)>& action) {
  for_each_expr(const_cast<Stmt&>(stmt), std::function<void(Expr&)>([&](Expr& expr) { action(expr); }));
}

void for_each_reference(const Stmt& stmt, const std::function<void(const Reference&)>& action) {
  if (const auto* store = stmt.as<Store>()) action({store->target.buffer, store->target.indices, Access::Write, false});
  if (const auto* map = stmt.as<Map>()) action({map->target.buffer, map->target.indices, Access::Write, false});
  if (const auto* instr = stmt.as<Instr>()) {
    for (size_t i = 0; i < instr->operands.size(); ++i) {
      action({instr->operands[i].buffer, instr->operands[i].indices, spec_of(instr->op).operands[i].access, false});
    }
  }
  if (const auto* tile = stmt.as<Tile>()) {
    for (size_t i = 0; i < tile->regions.size(); ++i) {
      action(
          {tile->regions[i].buffer, tile->regions[i].origin, i == 0 ? destination_access(*tile) : Access::Read, false});
    }
  }
  for_each_expr(stmt, [&](const Expr& root) {
    visit(root, [&](const Expr& expr) {
      if (expr.kind() == ExprKind::Load) action({expr->buffer, expr->args, Access::Read, true});
    });
  });
}

void for_each_stmt(Block& block, const std::function<void(Stmt&)>& action) {
  for (Stmt& stmt : block) {
    action(stmt);
    for (Block* inner : blocks_of(stmt)) for_each_stmt(*inner, action);
  }
}

void for_each_stmt(const Block& block, const std::function<void(const Stmt&)>& action) {
  for (const Stmt& stmt : block) {
    action(stmt);
    for (const Block* inner : blocks_of(stmt)) for_each_stmt(*inner, action);
  }
}

void expand(Block& block, const std::function<void(Stmt&& stmt, Block& out)>& change) {
  Block out;
  out.reserve(block.size());
  for (Stmt& stmt : block) {
    for (Block* inner : blocks_of(stmt)) expand(*inner, change);
    change(std::move(stmt), out);
  }
  block = std::move(out);
}

}  // namespace jumar::ir
