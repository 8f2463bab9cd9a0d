#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "ir/queries.h"
#include "passes/edits.h"
#include "passes/passes.h"

namespace jumar::passes {

using namespace ir;

namespace {

/// Starts a stage with its own copies of the bindings in `first` that it needs.
void rebind(Kernel& kernel, const Block& first, Block& stage) {
  std::set<VarId> needed;
  const auto note = [&](const Stmt& stmt) { needed.merge(variables_read(stmt)); };
  for_each_stmt(std::as_const(stage), note);
  for (auto stmt = first.rbegin(); stmt != first.rend(); ++stmt) {
    const auto* let = stmt->as<Let>();
    if (let == nullptr || !needed.contains(let->var)) continue;
    note(*stmt);
    const VarId copy = kernel.add(Variable(kernel[let->var]));
    substitute(stage, let->var, kernel.read(copy));
    stage.insert(stage.begin(), {Let{copy, let->value}, stmt->loc});
  }
}

void skew(Kernel& kernel, For& loop) {
  const auto lagged = std::ranges::find_if(loop.body, [](const Stmt& stmt) { return stmt.as<Lagged>() != nullptr; });
  if (lagged == loop.body.end()) return;
  Block first(std::make_move_iterator(loop.body.begin()), std::make_move_iterator(lagged));
  std::map<int, Block> stages;
  for (auto stmt = lagged; stmt != loop.body.end(); ++stmt) {
    auto* stage = stmt->as<Lagged>();
    if (stage == nullptr || stages.contains(stage->trips))
      fail(Code::InvalidKernel, stmt->loc, "only a stage that lags more may follow a lagged stage");
    rebind(kernel, first, stages[stage->trips] = std::move(stage->body));
  }
  // A core may have no work of its own in the first stage.
  if (std::ranges::any_of(first, [](const Stmt& stmt) { return stmt.as<Let>() == nullptr; }))
    stages[0] = std::move(first);
  if (stages.size() == 1) {
    loop.body = std::move(stages.begin()->second);
    return;
  }

  // A variable of its own, since its values are not the script's.
  Variable counter = kernel[loop.var];
  counter.is_hidden = true;
  const VarId trip = std::exchange(loop.var, kernel.add(counter));
  const Expr step = kernel.read(loop.var);
  const int least = stages.begin()->first;
  const int most = stages.rbegin()->first;
  loop.body.clear();
  for (auto& [trips, body] : stages) {
    const int lag = trips - least;
    substitute(body, trip, step - lag);
    const Expr yes = constant(DType::Bool, 1);
    const Expr has_begun = trips == least ? yes : apply(ExprKind::Ge, {step, loop.begin + lag});
    const Expr goes_on = trips == most ? yes : less(step, loop.end + lag);
    const SourceLoc loc = body.front().loc;
    loop.body.push_back({If{both(has_begun, goes_on), std::move(body)}, loc});
  }
  loop.end = loop.end + (most - least);
}

}  // namespace

void skew_stages(Kernel& kernel, Context& /*context*/) {
  expand(kernel.body, [&](Stmt&& stmt, Block& out) {
    if (auto* loop = stmt.as<For>()) skew(kernel, *loop);
    out.push_back(std::move(stmt));
  });
}

}  // namespace jumar::passes
