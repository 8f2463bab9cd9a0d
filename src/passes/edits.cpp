#include "passes/edits.h"

#include <algorithm>
#include <set>

#include "ir/queries.h"

namespace jumar::passes {

using namespace ir;

namespace {

/// The variable that a statement binds or assigns, if that is all it does.
std::optional<VarId> bound_by(const Stmt& stmt) {
  if (const auto* let = stmt.as<Let>()) return let->var;
  if (const auto* assign = stmt.as<Assign>()) return assign->var;
  return std::nullopt;
}

/// Whether a statement has an effect, or sets a variable in `needed`, leaving aside the statements inside it.
bool matters_by_itself(const Stmt& stmt, const std::set<VarId>& needed) {
  const std::optional<VarId> var = bound_by(stmt);
  const auto* loop = stmt.as<While>();
  const bool polls = loop != nullptr && loop->body.empty();
  return var ? needed.contains(*var) : polls || blocks_of(stmt).empty();
}

/// Whether it or any statement inside it matters. If so, adds the variables that it reads.
bool matters(const Stmt& stmt, std::set<VarId>& needed) {
  bool result = matters_by_itself(stmt, needed);
  for (const Block* body : blocks_of(stmt)) {
    for (auto child = body->rbegin(); child != body->rend(); ++child) result |= matters(*child, needed);
  }
  if (!result) return false;
  needed.merge(variables_read(stmt));
  return true;
}

void sweep(Block& block, const std::set<VarId>& needed) {
  Block kept;
  for (Stmt& stmt : block) {
    bool stays = matters_by_itself(stmt, needed);
    for (Block* inner : blocks_of(stmt)) {
      sweep(*inner, needed);
      stays |= !inner->empty();
    }
    if (stays) kept.push_back(std::move(stmt));
  }
  block = std::move(kept);
}

}  // namespace

void remove_dead_code(Block& block) {
  std::set<VarId> needed;
  for (size_t known = ~size_t{0}; known != needed.size();) {
    known = needed.size();
    for (auto stmt = block.rbegin(); stmt != block.rend(); ++stmt) matters(*stmt, needed);
  }
  sweep(block, needed);
}

void append(Block& block, Block more) { std::ranges::move(more, std::back_inserter(block)); }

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

void redirect_all(Stmt& stmt, const std::function<void(Region&)>& change) {
  redirect(stmt, change);
  for (Block* body : blocks_of(stmt)) for_each_stmt(*body, [&](Stmt& inner) { redirect(inner, change); });
}

void substitute(Block& block, VarId var, const Expr& value) {
  for_each_stmt(block,
                [&](Stmt& stmt) { for_each_expr(stmt, [&](Expr& expr) { expr = ir::substitute(expr, var, value); }); });
}

BufferId add_workspace(Kernel& kernel, const std::string& carried, DType dtype, std::vector<Expr> shape,
                       SourceLoc loc) {
  shape.insert(shape.begin(), kernel.blocks);
  const BufferId id = kernel.add(Buffer{.name = carried + "_workspace",
                                        .dtype = dtype,
                                        .shape = std::move(shape),
                                        .role = BufferRole::Workspace,
                                        .mem = Mem::GM,
                                        .loc = loc,
                                        .is_hidden = true});
  kernel.params.emplace_back(id);
  return id;
}

}  // namespace jumar::passes
