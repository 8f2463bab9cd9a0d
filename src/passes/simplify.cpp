#include <unordered_set>

#include "ir/walk.h"
#include "passes/lowering/writer.h"
#include "passes/passes.h"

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
bool matters_by_itself(const Stmt& stmt, const std::unordered_set<VarId>& needed) {
  const std::optional<VarId> var = bound_by(stmt);
  const auto* loop = stmt.as<While>();
  const bool polls = loop != nullptr && loop->body.empty();
  return var ? needed.contains(*var) : polls || blocks_of(stmt).empty();
}

/// Whether it or any statement inside it matters. If so, adds the variables that it reads.
bool matters(const Stmt& stmt, std::unordered_set<VarId>& needed) {
  bool result = matters_by_itself(stmt, needed);
  for (const Block* body : blocks_of(stmt)) {
    for (auto child = body->rbegin(); child != body->rend(); ++child) result |= matters(*child, needed);
  }
  if (!result) return false;
  for_each_expr(stmt, [&](const Expr& root) {
    visit(root, [&](const Expr& expr) {
      if (expr.kind() == ExprKind::Var) needed.insert(expr->var);
    });
  });
  return true;
}

void sweep(Block& block, const std::unordered_set<VarId>& needed) {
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
  std::unordered_set<VarId> needed;
  for (size_t known = ~size_t{0}; known != needed.size();) {
    known = needed.size();
    for (auto stmt = block.rbegin(); stmt != block.rend(); ++stmt) matters(*stmt, needed);
  }
  sweep(block, needed);
}

void simplify(Kernel& kernel, Context& context) {
  lower_each(kernel, context.options, [](Stmt& stmt, Writer& w) {
    for_each_expr(stmt, [&](Expr& expr) { expr = w.bounds.simplify(expr); });
    if (auto* branch = stmt.as<If>(); branch != nullptr && branch->condition.as_int()) {
      w.append(std::move(branch->condition.is(0) ? branch->else_body : branch->then_body));
      return true;
    }
    const auto* loop = stmt.as<For>();
    return loop != nullptr && w.bounds.proves(apply(ExprKind::Le, {loop->end, loop->begin}));
  });
}

}  // namespace jumar::passes
