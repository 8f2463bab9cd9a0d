#include "plan/index.h"

#include <algorithm>

#include "support/check.h"

namespace jumar::plan {
namespace {

/// Keys sort by kind and then by number, which is the order that atoms are printed in.
std::string key_of(Atom::Kind kind, int id) { return cat(static_cast<char>('a' + kind), 100000 + id); }

Index of_atom(Atom atom) { return Index(Index::Product{1, {std::make_shared<const Atom>(std::move(atom))}}); }

/// With each atom but the sizes in the range that `range` gives it.
std::optional<Interval> sum_of_ranges(const Index& index, const LeafRange& range) {
  Interval sum;
  for (const auto& [_, term] : index.products()) {
    const Index coefficient = coefficient_of(term);
    Interval part{coefficient, coefficient};
    for (const AtomPtr& atom : term.atoms) {
      if (atom->is_size()) continue;
      const std::optional<Interval> own = range(*atom);
      if (!own) return std::nullopt;
      part = {part.low * own->low, part.high * own->high};
    }
    sum = term.factor > 0 ? Interval{sum.low + part.low, sum.high + part.high}
                          : Interval{sum.low - part.high, sum.high - part.low};
  }
  return sum;
}

std::optional<Interval> whole_range(const Index& index) {
  return sum_of_ranges(index, [](const Atom& atom) { return atom.range; });
}

/// For a polynomial in sizes: it has no negative product once each size is written as its least value plus the rest.
bool is_never_negative(const Index& sizes) {
  const auto has_no_negative = [](const Index& index) {
    return std::all_of(index.products().begin(), index.products().end(),
                       [](const auto& entry) { return entry.second.factor > 0; });
  };
  if (has_no_negative(sizes)) return true;
  if (sizes.constant()) return false;
  Index shifted;
  for (const auto& [_, term] : sizes.products()) {
    Index part = term.factor;
    for (const AtomPtr& atom : term.atoms) part = part * (Index({1, {atom}}) + atom->least);
    shifted = shifted + part;
  }
  return has_no_negative(shifted);
}

bool is_at_least_zero(const Index& index) {
  const std::optional<Interval> range = whole_range(index);
  return range && is_never_negative(range->low);
}

/// It may be wider than need be.
std::optional<Interval> range_of(Atom::Kind kind, const Index& a, const Index& b) {
  if (kind == Atom::Mod) return Interval{0, b - 1};
  const std::optional<Interval> x = whole_range(a);
  const std::optional<Interval> y = whole_range(b);
  if (!x || !y) return std::nullopt;
  if (kind == Atom::Div) {
    const std::optional<Index> end = exact_quotient(x->high + 1, b);
    return Interval{0, end ? *end - 1 : x->high.constant() && b.constant() ? div(x->high, b) : x->high};
  }
  // Either operand bounds a minimum from above and a maximum from below. The other bound takes a comparison.
  const bool is_min = kind == Atom::Min;
  const Index& first = is_min ? x->low : x->high;
  const Index& second = is_min ? y->low : y->high;
  const bool ascends = is_never_negative(second - first);
  if (!ascends && !is_never_negative(first - second)) return std::nullopt;
  const Index& far = ascends == is_min ? first : second;
  return is_min ? Interval{far, y->high} : Interval{y->low, far};
}

Index operation(Atom::Kind kind, const Index& a, const Index& b) {
  const int64_t x = a.hint();
  const int64_t y = b.hint();
  const int64_t divisor = std::max<int64_t>(y, 1);
  const int64_t hints[] = {x / divisor, x % divisor, std::min(x, y), std::max(x, y)};
  return of_atom({.kind = kind,
                  .hint = hints[kind - Atom::Div],
                  .a = a,
                  .b = b,
                  .key = cat(key_of(kind, 0), '(', a.key(), ',', b.key(), ')'),
                  .range = range_of(kind, a, b)});
}

Index apply(Atom::Kind kind, const Index& a, const Index& b) {
  return kind == Atom::Div ? div(a, b) : kind == Atom::Mod ? mod(a, b) : kind == Atom::Min ? min(a, b) : max(a, b);
}

/// Appends the axes that one axis of a position falls into.
void split_axis(const Index& size, const Index& at, Position& out) {
  for (const auto& [_, term] : at.products()) {
    const Index stride = coefficient_of(term);
    const bool varies = std::any_of(term.atoms.begin(), term.atoms.end(), [](const auto& a) { return !a->is_size(); });
    const std::optional<Index> outer = exact_quotient(size, stride);
    const auto [quotient, rest] = divide(at, stride);
    if (!varies || stride.is(1) || !outer || outer->is(1) || !is_within(rest, stride)) continue;
    split_axis(*outer, quotient, out);
    return split_axis(stride, rest, out);
  }
  out.shape.push_back(size);
  out.at.push_back(at);
}

}  // namespace

Index::Index(int64_t value) {
  if (value != 0) products_[""] = {value, {}};
}

Index::Index(const Product& product) {
  if (product.factor == 0) return;
  Product sorted = product;
  std::sort(sorted.atoms.begin(), sorted.atoms.end(), [](const auto& a, const auto& b) { return a->key < b->key; });
  const std::string key = join(sorted.atoms, "*", [](const AtomPtr& atom) { return atom->key; });
  products_[key] = std::move(sorted);
}

Index Index::size(int id, std::string name, int64_t hint, int64_t least) {
  return of_atom({Atom::Size, id, std::move(name), hint, least, {}, {}, key_of(Atom::Size, id)});
}
Index Index::local(std::string name, int64_t hint) {
  const std::string key = key_of(Atom::Local, 0) + name;
  return of_atom({Atom::Local, 0, std::move(name), hint, 1, {}, {}, key});
}
Index Index::axis(int id, const Index& extent) {
  if (extent.is(1)) return 0;
  return of_atom(
      {.kind = Atom::Axis, .id = id, .a = extent, .key = key_of(Atom::Axis, id), .range = Interval{0, extent - 1}});
}
Index Index::value(int id) { return of_atom({.kind = Atom::Value, .id = id, .key = key_of(Atom::Value, id)}); }

bool Index::operator==(const Index& other) const {
  return std::equal(
      products_.begin(), products_.end(), other.products_.begin(), other.products_.end(),
      [](const auto& a, const auto& b) { return a.second.factor == b.second.factor && a.first == b.first; });
}

std::string Index::key() const {
  return join(products_, "+", [](const auto& entry) { return cat(entry.second.factor, entry.first); });
}

int64_t Index::hint() const {
  int64_t sum = 0;
  for (const auto& [_, term] : products_) {
    int64_t part = term.factor;
    for (const AtomPtr& atom : term.atoms) part *= atom->hint;
    sum += part;
  }
  return sum;
}

std::optional<int64_t> Index::constant() const {
  if (products_.empty()) return 0;
  return products_.size() == 1 && products_.contains("") ? std::optional(products_.at("").factor) : std::nullopt;
}

void Index::visit(const std::function<void(const Atom&)>& action) const {
  for (const auto& [_, term] : products_) {
    for (const AtomPtr& atom : term.atoms) {
      action(*atom);
      if (!atom->is_operation()) continue;
      atom->a.visit(action);
      atom->b.visit(action);
    }
  }
}

Index Index::rewrite(const std::function<std::optional<Index>(const Atom&)>& replacement) const {
  Index sum;
  for (const auto& [_, term] : products_) {
    Index part = term.factor;
    for (const AtomPtr& atom : term.atoms) {
      std::optional<Index> changed;
      if (atom->is_operation()) {
        const Index a = atom->a.rewrite(replacement);
        const Index b = atom->b.rewrite(replacement);
        if (a != atom->a || b != atom->b) changed = apply(atom->kind, a, b);
      } else if (!atom->is_size()) {
        changed = replacement(*atom);
      }
      part = part * (changed ? *changed : Index({1, {atom}}));
    }
    sum = sum + part;
  }
  return sum;
}

Index Index::substitute(const std::map<int, Index>& axes) const {
  bool is_affected = false;
  visit([&](const Atom& atom) { is_affected |= atom.kind == Atom::Axis && axes.contains(atom.id); });
  if (!is_affected) return *this;
  return rewrite([&](const Atom& atom) {
    return atom.kind == Atom::Axis && axes.contains(atom.id) ? std::optional(axes.at(atom.id)) : std::nullopt;
  });
}

Index operator+(Index a, const Index& b) {
  for (const auto& [key, term] : b.products_) {
    const auto [entry, is_new] = a.products_.try_emplace(key, term);
    if (!is_new) entry->second.factor += term.factor;
    if (entry->second.factor == 0) a.products_.erase(entry);
  }
  return a;
}

Index operator*(const Index& a, const Index& b) {
  Index sum;
  if (a.constant() || b.constant()) {
    const int64_t factor = a.constant() ? *a.constant() : *b.constant();
    if (factor != 0) sum = a.constant() ? b : a;
    for (auto& [_, term] : sum.products_) term.factor *= factor;
    return sum;
  }
  for (const auto& left : a.products_) {
    for (const auto& right : b.products_) {
      Index::Product both = left.second;
      both.factor *= right.second.factor;
      both.atoms.insert(both.atoms.end(), right.second.atoms.begin(), right.second.atoms.end());
      sum = std::move(sum) + Index(both);
    }
  }
  return sum;
}

Index operator-(const Index& a, const Index& b) { return a + b * -1; }

std::pair<Index, Index> divide(const Index& a, const Index& divisor) {
  JUMAR_CHECK(divisor.products().size() == 1, "a divisor must be a product of sizes");
  const Index::Product& by = divisor.products().begin()->second;
  std::pair<Index, Index> parts;
  for (const auto& [_, term] : a.products()) {
    Index::Product left{term.factor / by.factor, term.atoms};
    bool divides = term.factor % by.factor == 0;
    for (const AtomPtr& atom : by.atoms) {
      const auto found =
          std::find_if(left.atoms.begin(), left.atoms.end(), [&](const auto& own) { return own->key == atom->key; });
      divides &= found != left.atoms.end();
      if (divides) left.atoms.erase(found);
    }
    Index& part = divides ? parts.first : parts.second;
    part = part + Index(divides ? left : term);
  }
  return parts;
}

std::optional<Index> exact_quotient(const Index& a, const Index& divisor) {
  const auto [quotient, rest] = divide(a, divisor);
  return rest.is(0) ? std::optional(quotient) : std::nullopt;
}

Index coefficient_of(const Index::Product& product) {
  Index::Product sizes{std::abs(product.factor), product.atoms};
  std::erase_if(sizes.atoms, [](const AtomPtr& atom) { return !atom->is_size(); });
  return Index(sizes);
}

Index div(const Index& a, const Index& b) {
  if (a.constant() && b.constant()) return *a.constant() / *b.constant();
  const auto [quotient, rest] = divide(a, b);
  if (rest.is(0) || is_within(rest, b)) return quotient;
  if (is_within(rest + b, b)) return quotient - 1;
  return is_at_least_zero(rest) ? quotient + operation(Atom::Div, rest, b) : operation(Atom::Div, a, b);
}

Index mod(const Index& a, const Index& b) {
  if (a.constant() && b.constant()) return *a.constant() % *b.constant();
  Index rest = divide(a, b).second;
  if (rest.is(0) || is_within(rest, b)) return rest;
  return operation(Atom::Mod, is_at_least_zero(rest) ? rest : a, b);
}

Index min(const Index& a, const Index& b) {
  return is_at_least_zero(b - a) ? a : is_at_least_zero(a - b) ? b : operation(Atom::Min, a, b);
}

Index max(const Index& a, const Index& b) {
  return is_at_least_zero(a - b) ? a : is_at_least_zero(b - a) ? b : operation(Atom::Max, a, b);
}

Index product(const Shape& shape) {
  Index all = 1;
  for (const Index& size : shape) all = all * size;
  return all;
}

std::optional<Interval> interval_of(const Index& index, const LeafRange& range) {
  return sum_of_ranges(index, [&](const Atom& atom) -> std::optional<Interval> {
    if (!atom.is_operation()) return range(atom);
    const std::optional<Interval> a = interval_of(atom.a, range);
    const std::optional<Interval> b = interval_of(atom.b, range);
    if (!a || !b || (atom.kind == Atom::Mod && a->low != a->high)) return atom.range;
    return Interval{apply(atom.kind, a->low, b->low), apply(atom.kind, a->high, b->high)};
  });
}

bool is_within(const Index& index, const Index& size) {
  return is_at_least_zero(index) && is_at_least_zero(size - 1 - index);
}

bool covers(const Index& index, const Index& size) {
  bool is_linear = true;
  index.visit([&](const Atom& atom) { is_linear &= atom.kind == Atom::Axis || atom.is_size(); });
  const std::optional<Interval> range = is_linear ? whole_range(index) : std::nullopt;
  return range && range->low.is(0) && range->high == size - 1;
}

std::string Position::key() const {
  const auto keys = [](const Shape& all) { return join(all, ";", [](const Index& index) { return index.key(); }); };
  return cat(keys(shape), '|', keys(at));
}

Position Position::reshaped(const Shape& other) const {
  Position out{other, std::vector<Index>(other.size())};
  // Runs of axes with equal products on both sides convert on their own.
  for (size_t from = shape.size(), to = other.size(); to > 0;) {
    Index have = 1;
    Index offset;
    const size_t end = to;
    Index need = other[--to];
    while (from > 0 || to > 0) {
      if (have == need && to > 0) break;
      if (from > 0 && (to == 0 || !exact_quotient(have, need))) {
        offset = offset + at[--from] * have;
        have = have * shape[from];
      } else {
        need = need * other[--to];
      }
    }
    Index stride = 1;
    for (size_t axis = end; axis-- > to; stride = stride * other[axis]) {
      const Index steps = div(offset, stride);
      if (!other[axis].is(1)) out.at[axis] = stride * other[axis] == need ? steps : mod(steps, other[axis]);
    }
  }
  return out;
}

Position Position::merged() const {
  Position out;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis].is(1)) continue;
    if (!out.shape.empty() && covers(at[axis], shape[axis])) {
      out.at.back() = out.at.back() * shape[axis] + at[axis];
      out.shape.back() = out.shape.back() * shape[axis];
    } else {
      out.shape.push_back(shape[axis]);
      out.at.push_back(at[axis]);
    }
  }
  return out.shape.empty() ? Position{{1}, {0}} : out;
}

Position Position::split() const {
  Position out;
  for (size_t axis = 0; axis < shape.size(); ++axis) split_axis(shape[axis], at[axis], out);
  return out;
}

}  // namespace jumar::plan
