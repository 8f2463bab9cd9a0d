#include "ir/walk.h"
#include "passes/analysis/layout.h"
#include "passes/edits.h"
#include "passes/passes.h"

namespace jumar::passes {

using namespace ir;

void flatten(Kernel& kernel, Context& context) {
  const auto flat = [&](BufferId buffer, const std::vector<Expr>& indices) {
    return std::vector{offset_of(kernel[buffer], indices)};
  };
  for_each_stmt(kernel.body, [&](Stmt& stmt) {
    for_each_expr(stmt, [&](Expr& root) {
      root = rewrite(
          root, [&](const Expr& e) { return e.kind() == ExprKind::Load ? with_args(e, flat(e->buffer, e->args)) : e; });
    });
    if (auto* store = stmt.as<Store>()) store->target.indices = flat(store->target.buffer, store->target.indices);
    if (auto* instr = stmt.as<Instr>()) {
      for (Element& operand : instr->operands) operand.indices = flat(operand.buffer, operand.indices);
    }
  });
  simplify(kernel, context);
  for (Stmt& side : kernel.body) remove_dead_code(side.as<OnCore>()->body);
}

}  // namespace jumar::passes
