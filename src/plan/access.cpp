#include "plan/access.h"

#include <algorithm>

namespace jumar::plan {
namespace {

/// The size that `index` multiplies `axis` by, if that is all that it does with it.
std::optional<Index> stride_of(const Terms& terms, const Index& index, const Axis& axis) {
  const auto [stride, rest] = divide(index, axis.index());
  const bool is_size = stride.products().size() == 1 && stride == coefficient_of(stride.products().begin()->second);
  return is_size && !terms.axes_of(rest).contains(axis.id) ? std::optional(stride) : std::nullopt;
}

/// The most that `index` changes when `axis` does by one.
std::optional<Index> slope_of(const Terms& terms, const Index& index, const Axis& axis) {
  Index slope;
  for (const auto& [_, term] : index.products()) {
    if (!terms.axes_of(Index(term)).contains(axis.id)) continue;
    const auto varies = [](const AtomPtr& atom) { return !atom->is_size(); };
    if (std::count_if(term.atoms.begin(), term.atoms.end(), varies) > 1) return std::nullopt;
    const Atom& atom = *term.atoms.front();
    if (atom.kind == Atom::Value || atom.kind == Atom::Mod) return std::nullopt;
    const std::optional<Index> a = atom.kind == Atom::Axis ? Index(1) : slope_of(terms, atom.a, axis);
    const std::optional<Index> b = slope_of(terms, atom.b, axis);
    if (!a || !b) return std::nullopt;
    slope = slope + coefficient_of(term) * (atom.kind == Atom::Div ? div(*a + atom.b - 1, atom.b) : max(*a, *b));
  }
  return slope;
}

}  // namespace

Access access_of(const Terms& terms, const Position& at, const Axis& rows, const Axis& columns) {
  Access access{at.split()};
  const std::vector<Index>& indices = access.view.at;
  const int last = static_cast<int>(indices.size()) - 1;
  for (const Axis& axis : {columns, rows}) {
    std::vector<int> moved;
    for (int k = 0; k <= last; ++k) {
      if (terms.axes_of(indices[k]).contains(axis.id)) moved.push_back(k);
    }
    if (moved.empty()) continue;
    if (!access.inner.exists() && moved.front() == last) {
      access.inner = axis;
    } else if (access.outer.exists()) {
      return {.view = access.view, .outer = rows, .inner = columns, .is_scattered = true};
    } else {
      access.outer = axis;
      if (moved.size() == 1 && moved[0] != last && stride_of(terms, indices[moved[0]], axis) == Index(1))
        access.pitched = moved[0];
    }
  }
  if (!access.inner.exists()) return access;
  const std::optional<Index> stride = stride_of(terms, indices.back(), access.inner);
  const std::optional<Index> step = stride ? stride : slope_of(terms, indices.back(), access.inner);
  access.step = step.value_or(1);
  access.run = !step ? Access::Row : !stride ? Access::Window : stride->is(1) ? Access::Dense : Access::Strided;
  return access;
}

}  // namespace jumar::plan
