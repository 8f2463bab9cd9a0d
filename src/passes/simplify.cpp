#include "ir/walk.h"
#include "passes/lowering/writer.h"
#include "passes/passes.h"

namespace jumar::passes {

using namespace ir;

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
