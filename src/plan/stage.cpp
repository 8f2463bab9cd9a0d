#include "plan/stage.h"

#include <algorithm>

namespace jumar::plan {

std::vector<TermId> Stage::roots() const {
  std::vector<TermId> values;
  values.reserve(stores.size());
  for (const Store& store : stores) values.push_back(store.value);
  return values;
}

void AxisRewriter::substitute(Stage& stage, const std::map<int, Index>& axes) {
  std::map<TermId, TermId> done;
  for (Store& store : stage.stores) {
    store.value = terms_.substitute(store.value, axes, done);
    for (Index& index : store.at.at) index = index.substitute(axes);
    store.at = store.at.merged();
  }
}

std::vector<Index> AxisRewriter::indices_of(const Stage& stage) const {
  std::vector<Index> all;
  for (const Store& store : stage.stores) all.insert(all.end(), store.at.at.begin(), store.at.at.end());
  for (const TermId id : terms_.reachable(stage.roots())) {
    all.insert(all.end(), terms_[id].at.at.begin(), terms_[id].at.at.end());
    all.push_back(terms_[id].index);
  }
  return all;
}

bool AxisRewriter::split_one(Stage& stage, int64_t shortest) {
  std::vector<std::pair<Index, Index>> divisions;
  for (const Index& index : indices_of(stage)) {
    index.visit([&](const Atom& atom) {
      if (atom.kind == Atom::Div || atom.kind == Atom::Mod) divisions.emplace_back(atom.a, atom.b);
    });
  }
  for (const auto& [dividend, divisor] : divisions) {
    for (auto axis = stage.axes.begin(); axis != stage.axes.end(); ++axis) {
      const Index stride = divide(dividend, axis->index()).first;
      if (stride.products().size() != 1 || stride.hint() <= 0) continue;
      const std::optional<Index> low = exact_quotient(divisor, stride);
      const std::optional<Index> high = low ? exact_quotient(axis->extent, *low) : std::nullopt;
      if (!high || low->is(1) || high->is(1) || (axis + 1 == stage.axes.end() && low->hint() < shortest)) continue;
      const Axis outer = fresh(*high, axis->is_inner);
      const Axis inner = fresh(*low, axis->is_inner);
      substitute(stage, {{axis->id, outer.index() * *low + inner.index()}});
      *axis = inner;
      stage.axes.insert(axis, outer);
      return true;
    }
  }
  return false;
}

bool AxisRewriter::merge_one(Stage& stage) {
  const std::vector<Index> indices = indices_of(stage);
  for (auto outer = stage.axes.begin(); outer != stage.axes.end(); ++outer) {
    for (Axis& inner : stage.axes) {
      if (inner.id == outer->id || inner.is_inner != outer->is_inner) continue;
      if (inner.id == stage.part_axis || outer->id == stage.part_axis) continue;
      const std::map<int, Index> as_one = {{outer->id, 0}, {inner.id, outer->index() * inner.extent + inner.index()}};
      if (!std::all_of(indices.begin(), indices.end(), [&](const Index& i) { return i.substitute(as_one) == i; }))
        continue;
      const Axis both = fresh(outer->extent * inner.extent, inner.is_inner);
      substitute(stage, {{outer->id, 0}, {inner.id, both.index()}});
      inner = both;
      stage.axes.erase(outer);
      return true;
    }
  }
  return false;
}

void AxisRewriter::split(Stage& stage, int64_t shortest) {
  while (split_one(stage, shortest)) continue;
}

void AxisRewriter::merge(Stage& stage) {
  while (merge_one(stage)) continue;
}

}  // namespace jumar::plan
