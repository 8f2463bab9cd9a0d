#include "triton/access.h"

#include <algorithm>

#include "ir/queries.h"
#include "ir/walk.h"
#include "support/text.h"

namespace jumar::triton {

using namespace ir;
using passes::Linear;

namespace {

class Planner {
 public:
  Planner(Trace& trace, const Value& pointers, const Value& mask)
      : trace_(trace),
        shape_(pointers.shape),
        offset_(passes::linearize_index(pointers.element)),
        conditions_(conjuncts_of(mask.element)) {
    access_.condition = access_.leftover = access_.holes = constant(DType::Bool, 1);
  }

  Access plan(const Axes& needed, bool is_write, bool may_overread) && {
    wish_for_strides();
    for (const int axis : long_axes(shape_)) {
      const bool is_needed = std::ranges::count(needed, axis) > 0 || moves_along(axis);
      if (is_needed || !leave_out(axis, is_write)) access_.looped.push_back(axis);
    }
    Axes candidates = access_.looped;
    std::erase_if(candidates, [&](int axis) { return stride_of(axis) <= 0 || is_tangled(axis); });
    std::ranges::sort(candidates, {}, [&](int axis) { return std::pair(stride_of(axis), -axis); });
    for (const int axis : candidates) add_run(axis, !is_write && may_overread);
    for (const Expr& condition : conditions_) access_.condition = both(access_.condition, condition);
    access_.start = offset_.to_expr(DType::I64);
    access_.trouble = trouble();
    return std::move(access_);
  }

 private:
  /// A copy's strides are fixed when it is compiled, so a kernel is compiled for each value of such an argument.
  void wish_for_strides() {
    for (const Linear::Term& term : offset_.terms) {
      visit(term.atom, [&](const Expr& e) {
        for (size_t i = 0; e.kind() == ExprKind::Mul && i < 2; ++i) {
          if (trace_.varies(e[i]) && !has_load(e[i]) && !trace_.varies(e[1 - i])) trace_.wish_constant(e[1 - i]);
        }
      });
    }
  }

  bool moves_along(int axis) const { return stride_of(axis) != 0 || is_tangled(axis); }
  int64_t stride_of(int axis) const { return Linear(offset_).take(trace_.axis(axis)); }
  bool is_tangled(int axis) const {
    return std::ranges::any_of(offset_.terms, [&](const Linear::Term& term) {
      return !trace_.as_axis(term.atom) && trace_.varies_along(term.atom, axis);
    });
  }

  /// The conditions on an axis: as one interval, and those that are no interval.
  std::pair<Interval, Exprs> conditions_on(int axis) const {
    Interval kept{0, shape_[axis]};
    Exprs others;
    for (const Expr& condition : conditions_) {
      if (!trace_.varies_along(condition, axis)) continue;
      if (const std::optional<Interval> part = solve(trace_, condition, axis, shape_[axis])) {
        kept = {trace_.bounds.simplify(max(kept.begin, part->begin)), trace_.bounds.simplify(min(kept.end, part->end))};
      } else {
        others.push_back(condition);
      }
    }
    return {kept, others};
  }

  void drop_conditions_on(int axis) {
    std::erase_if(conditions_, [&](const Expr& condition) { return trace_.varies_along(condition, axis); });
  }

  /// An axis along which the address stays the same is accessed once, if the mask keeps any of it.
  bool leave_out(int axis, bool is_write) {
    const auto [kept, others] = conditions_on(axis);
    if (!others.empty() || trace_.varies(kept.begin) || trace_.varies(kept.end)) return false;
    for (const Expr& condition : conditions_) {
      if (!is_write && trace_.varies_along(condition, axis)) access_.leftover = both(access_.leftover, condition);
    }
    drop_conditions_on(axis);
    conditions_.push_back(trace_.bounds.simplify(less(kept.begin, kept.end)));
    return true;
  }

  /// Whether a box can have this axis outside those that it has.
  bool can_enclose(int axis) {
    const auto follows_axis = [&](const Run& run) {
      return trace_.varies_along(run.kept.begin, axis) || trace_.varies_along(run.kept.end, axis);
    };
    const Run& inner = access_.runs.front();
    if (std::ranges::any_of(access_.runs, follows_axis)) return excuse("the mask keeps another part of each row");
    if (stride_of(axis) % inner.stride != 0) return excuse("its strides are not multiples of one another");
    const Expr length = inner.kept.end - inner.kept.begin;
    if (trace_.bounds.range(length).max <= stride_of(axis) / inner.stride) return true;
    trace_.wish_constant(length);
    return excuse("its rows may overlap");
  }

  void add_run(int axis, bool may_overread) {
    const auto [kept, others] = conditions_on(axis);
    if (!access_.runs.empty() && !can_enclose(axis)) return;
    if (!others.empty() && !(access_.runs.empty() && may_overread && stride_of(axis) == 1)) {
      excuse(cat("the mask is not one interval of axis ", axis));
      return;
    }
    for (const Expr& condition : others) access_.holes = both(access_.holes, condition);
    if (!others.empty()) access_.leftover = both(access_.leftover, access_.holes);
    drop_conditions_on(axis);
    std::erase(access_.looped, axis);
    access_.runs.insert(access_.runs.begin(), {axis, offset_.take(trace_.axis(axis)), kept});
  }

  bool excuse(std::string reason) {
    if (reason_.empty()) reason_ = std::move(reason);
    return false;
  }

  std::string trouble() const {
    if (!access_.runs.empty() && access_.runs.back().stride > 1 && access_.looped.empty())
      return cat("moves one element per burst: its elements lie ", access_.runs.back().stride, " apart");
    if (access_.looped.empty()) return {};
    const bool has_rows = !access_.runs.empty() && access_.runs.back().stride == 1;
    return cat(has_rows ? "takes one copy per row: " : "moves one element at a time: ",
               reason_.empty() ? cat("its addresses do not rise evenly along axis ", access_.looped.back()) : reason_);
  }

  Trace& trace_;
  const Shape shape_;
  Linear offset_;     ///< Without the runs found so far.
  Exprs conditions_;  ///< Likewise.
  Access access_;
  std::string reason_;
};

}  // namespace

Axes Access::layout() const {
  Axes axes = looped;
  for (const Run& run : runs) axes.push_back(run.axis);
  return axes;
}

Access plan_access(Trace& trace, const Value& pointers, const Value& mask, const Axes& needed, bool is_write) {
  return Planner(trace, pointers, mask).plan(needed, is_write, trace.may_overread(*pointers.tensor));
}

}  // namespace jumar::triton
