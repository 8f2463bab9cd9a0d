#include "plan/terms.h"

#include <algorithm>
#include <utility>

#include "support/text.h"

namespace jumar::plan {
namespace {

bool compares(const std::string& operation) {
  static const std::set<std::string> kComparisons = {"eq", "ne", "lt", "le", "gt", "ge"};
  return kComparisons.contains(operation);
}

}  // namespace

DType computed_as(DType dtype) {
  if (is_float(dtype)) return DType::F32;
  return dtype == DType::Bool ? dtype : size_of(dtype) == 8 || dtype == DType::U32 ? DType::I64 : DType::I32;
}

TermId Terms::add(Term term) {
  const std::string key =
      cat(int{term.kind}, term.type.dtype, int{term.type.is_generic}, term.name, '(', join(term.args, ","), ')',
          term.tensor, term.at.key(), '/', term.index.key(), '/', join(term.over, ","));
  const auto [entry, is_new] = known_.try_emplace(key, static_cast<TermId>(terms_.size()));
  if (!is_new) return entry->second;
  term.axes = axes_of(term.index);
  for (const Index& index : term.at.at) term.axes.merge(axes_of(index));
  for (const TermId arg : term.args) term.axes.insert(terms_[arg].axes.begin(), terms_[arg].axes.end());
  for (const int axis : term.over) {
    if (term.kind == Term::Scan) term.axes.insert(axis);
    if (term.kind == Term::Reduction) term.axes.erase(axis);
  }
  terms_.push_back(std::move(term));
  return entry->second;
}

TermId Terms::literal(DType dtype, std::string text) { return add({Term::Constant, {dtype}, std::move(text)}); }

TermId Terms::convert(TermId id, Type to) {
  const Term& term = terms_[id];
  if (term.type == to) return id;
  // Widening loses nothing, so narrowing again gives the value that it began with.
  if (term.name == "cast" && terms_[term.args[0]].type == to && term.type == Type{computed_as(to.dtype)})
    return term.args[0];
  if (term.type.dtype == DType::Bool) {
    const DType wide = is_float(to.dtype) ? DType::F32 : DType::I32;
    return convert(
        apply("where", {id, literal(wide, is_float(wide) ? "1.0" : "1"), literal(wide, is_float(wide) ? "0.0" : "0")}),
        to);
  }
  if (to.dtype == DType::Bool) return apply("ne", {id, literal(DType::I32, "0")});
  if (term.kind == Term::Constant && to == Type{computed_as(to.dtype)} && !is_float(term.type.dtype)) {
    return add({.kind = Term::Constant,
                .type = to,
                .name = term.name.empty() || !is_float(to.dtype) ? term.name : term.name + ".0",
                .index = term.index});
  }
  return add({Term::Operation, to, "cast", {id}});
}

TermId Terms::widened(TermId id) { return convert(id, {computed_as(terms_[id].type.dtype)}); }

TermId Terms::apply(const std::string& operation, std::vector<TermId> args) {
  const auto first = args.begin() + (operation == "where" ? 1 : 0);
  DType common = DType::Bool;
  for (auto arg = first; arg != args.end(); ++arg) common = std::max(common, computed_as(terms_[*arg].type.dtype));
  for (auto arg = first; arg != args.end(); ++arg) *arg = convert(*arg, {common});
  return add({Term::Operation, {compares(operation) ? DType::Bool : common}, operation, std::move(args)});
}

AxisSet Terms::axes_of(const Index& index) const {
  AxisSet axes;
  index.visit([&](const Atom& atom) {
    if (atom.kind == Atom::Axis) axes.insert(atom.id);
    if (atom.kind == Atom::Value) axes.insert(terms_[atom.id].axes.begin(), terms_[atom.id].axes.end());
  });
  return axes;
}

std::vector<TermId> Terms::children(TermId id) const {
  std::vector<TermId> found = terms_[id].args;
  for (const Index& index : terms_[id].at.at) {
    index.visit([&](const Atom& atom) {
      if (atom.kind == Atom::Value) found.push_back(atom.id);
    });
  }
  return found;
}

std::vector<TermId> Terms::reachable(const std::vector<TermId>& roots) const {
  std::set<TermId> seen;
  std::vector<TermId> order;
  const std::function<void(TermId)> walk = [&](TermId id) {
    if (!seen.insert(id).second) return;
    for (const TermId child : children(id)) walk(child);
    order.push_back(id);
  };
  for (const TermId root : roots) walk(root);
  return order;
}

TermId Terms::substitute(TermId id, const std::map<int, Index>& axes, std::map<TermId, TermId>& done) {
  if (const auto found = done.find(id); found != done.end()) return found->second;
  Term term = terms_[id];
  const auto replacement = [&](const Atom& atom) -> std::optional<Index> {
    if (atom.kind == Atom::Value) return Index::value(substitute(atom.id, axes, done));
    if (atom.kind == Atom::Axis && axes.contains(atom.id)) return axes.at(atom.id);
    return std::nullopt;
  };
  for (TermId& arg : term.args) arg = substitute(arg, axes, done);
  for (Index& index : term.at.at) index = index.rewrite(replacement);
  if (term.kind == Term::Load) term.at = term.at.merged();
  term.index = term.index.rewrite(replacement);
  for (const int axis : std::exchange(term.over, {}))
    term.over.merge(axes.contains(axis) ? axes_of(axes.at(axis)) : AxisSet{axis});
  return done[id] = add(std::move(term));
}

}  // namespace jumar::plan
