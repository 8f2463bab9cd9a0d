#include "passes/ordering/stages.h"

#include <algorithm>

namespace jumar::passes::ordering {

using namespace ir;

Stages::Stages(Symbolic& symbolic, const Body& body) : symbolic_(symbolic), body_(body) {
  for (ArmId id = 1; body.counted != nullptr && id < std::ssize(body.arms); ++id) {
    const Arm& arm = body.arms[id];
    Margins margins;
    if (arm.parent == 0 && arm.begin == arm.before + 1 &&
        narrow(margins, body.steps[arm.before].stmt->as<If>()->condition))
      margins_[id] = margins;
  }
}

/// False unless the condition just compares the index with the loop's bounds, give or take constants.
bool Stages::narrow(Margins& margins, const Expr& condition) const {
  const ExprKind kind = condition.kind();
  if (kind == ExprKind::And) return narrow(margins, condition[0]) && narrow(margins, condition[1]);
  const bool is_upper = kind == ExprKind::Lt || kind == ExprKind::Le;
  if ((!is_upper && kind != ExprKind::Ge && kind != ExprKind::Gt) || condition[0].dtype() != DType::I32) return false;
  const For& loop = *body_.counted;
  Sum offset = symbolic_.sum_of(condition[0]);
  offset.add(symbolic_.sum_of(condition[1]), -1).add(symbolic_.sum_of(variable(loop.var, DType::I32)), -1);
  offset.add(symbolic_.sum_of(is_upper ? loop.end : loop.begin));
  if (!offset.terms.empty()) return false;
  if (is_upper) margins.last = std::max(margins.last, offset.constant - (kind == ExprKind::Le ? 1 : 0));
  if (!is_upper) margins.first = std::max(margins.first, (kind == ExprKind::Gt ? 1 : 0) - offset.constant);
  return true;
}

Stages::Margins Stages::margins_at(int step) const {
  const auto found = margins_.find(body_.outermost_within(0, body_.arm_at(step)));
  return found != margins_.end() ? found->second : Margins{};
}

int64_t Stages::farthest(int earlier, int later) const {
  return body_.most_trips - 1 - margins_at(earlier).first - margins_at(later).last;
}

std::optional<StagePair> Stages::passing_version(const Touch& in_first, const Touch& in_second) const {
  const auto first = margins_.find(body_.outermost_within(0, body_.arm_at(in_first.step)));
  const auto second = margins_.find(body_.outermost_within(0, body_.arm_at(in_second.step)));
  const std::optional<Version>& a = in_first.version;
  const std::optional<Version>& b = in_second.version;
  if (first == margins_.end() || second == margins_.end() || first->first >= second->first || !a || !b ||
      a->base != b->base || a->stride != b->stride) {
    return std::nullopt;
  }
  const int64_t lag = second->second.first - first->second.first;
  if (lag <= 0 || lag != first->second.last - second->second.last || !symbolic_.same_remainder(a->slot, b->slot, lag))
    return std::nullopt;
  for (int64_t trips = 1; trips <= lag; ++trips) {
    if (symbolic_.same_remainder(a->slot, a->slot, trips)) return std::nullopt;
  }
  return StagePair{first->first, second->first, static_cast<int>(lag)};
}

}  // namespace jumar::passes::ordering
