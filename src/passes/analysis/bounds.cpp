#include "passes/analysis/bounds.h"

#include <algorithm>
#include <limits>

#include "ir/queries.h"
#include "ir/walk.h"

namespace jumar::passes {

using namespace ir;

namespace {

constexpr int64_t kMaxAlignment = int64_t{1} << 20;
/// Tensor axes are taken to be shorter than this, so that sums of a few sizes are known not to wrap.
constexpr int64_t kMaxSymbol = int64_t{1} << 30;

Range full_range(DType dtype) {
  if (dtype == DType::Bool) return {0, 1};
  if (is_float(dtype) || size_of(dtype) == 8)
    return {std::numeric_limits<int64_t>::min(), std::numeric_limits<int64_t>::max()};
  const int64_t values = int64_t{1} << (8 * size_of(dtype));
  return is_signed_integer(dtype) ? Range{-values / 2, values / 2 - 1} : Range{0, values - 1};
}

/// A result that may have wrapped could be anything.
Range fit(Wide min, Wide max, DType dtype) {
  const Range full = full_range(dtype);
  return min < full.min || max > full.max ? full : Range{static_cast<int64_t>(min), static_cast<int64_t>(max)};
}

Range hull(Range a, Range b) { return {std::min(a.min, b.min), std::max(a.max, b.max)}; }

int64_t lowest_bit(int64_t value) {
  const uint64_t bits = static_cast<uint64_t>(value) | kMaxAlignment;
  return static_cast<int64_t>(bits & (0 - bits));
}

std::optional<bool> decide(ExprKind kind, Range gap) {
  const auto verdict = [](bool always, bool never) { return always || never ? std::optional(always) : std::nullopt; };
  const bool zero = gap.min == 0 && gap.max == 0;
  const bool nonzero = gap.min > 0 || gap.max < 0;
  switch (kind) {
    case ExprKind::Lt: return verdict(gap.max < 0, gap.min >= 0);
    case ExprKind::Le: return verdict(gap.max <= 0, gap.min > 0);
    case ExprKind::Gt: return verdict(gap.min > 0, gap.max <= 0);
    case ExprKind::Ge: return verdict(gap.min >= 0, gap.max < 0);
    case ExprKind::Eq: return verdict(zero, nonzero);
    default: return verdict(nonzero, zero);
  }
}

}  // namespace

Bounds::Bounds(const Kernel& kernel) : kernel_(kernel) {
  for (const VarId symbol : kernel.symbols) declare(symbol, {{0, kMaxSymbol}});
  declare_loop(kernel.block_var, 0, min(kernel.blocks, kMaxBlocks));
  declare_loop(kernel.subblock_var, 0, std::max(kernel.vector_cores, 1));
  for_each_stmt(kernel.body, [&](const Stmt& stmt) {
    if (const auto* let = stmt.as<Let>()) declare_let(let->var, let->value);
    if (const auto* loop = stmt.as<For>()) declare_loop(loop->var, loop->begin, loop->end);
    if (const auto* map = stmt.as<Map>()) {
      for (const auto& [var, extent] : map->axes) declare_loop(var, 0, extent);
    }
  });
}

void Bounds::declare(VarId var, Known known) {
  const auto [entry, fresh] = known_.try_emplace(var, known);
  if (fresh) return;
  Known& old = entry->second;
  old.range = hull(old.range, known.range);
  old.alignment = std::min(old.alignment, known.alignment);
  if (old.value && !(known.value && old.value->to_expr(DType::I64) == known.value->to_expr(DType::I64)))
    old.value.reset();
}

void Bounds::declare_let(VarId var, const Expr& value) {
  if (kernel_[var].is_mutable || !is_integer(value.dtype())) return;
  Known known{range(value), alignment(value)};
  if (is_index_type(value.dtype()) && is_stable(kernel_, value)) {
    // In a chain of bindings that each use the last twice, as a hash is, the weight doubles at each link.
    constexpr int kHeaviestFollowed = 1000;
    Linear sum = expanded(value);
    int weight = 0;
    for (const Linear::Term& term : sum.terms) {
      visit(term.atom, [&](const Expr& e) {
        const auto entry = e.kind() == ExprKind::Var ? known_.find(e->var) : known_.end();
        weight += 1 + (entry == known_.end() ? 0 : entry->second.weight);
      });
    }
    if (weight <= kHeaviestFollowed) {
      known.value = std::move(sum);
      known.weight = weight;
    }
  }
  declare(var, std::move(known));
}

void Bounds::declare_loop(VarId var, const Expr& begin, const Expr& end) {
  const int64_t first = range(begin).min;
  const int64_t limit = range(end).max;
  declare(var, {{first, limit > first ? limit - 1 : first}});
}

Linear Bounds::expanded(const Expr& expr) const {
  const Linear plain = linearize(expr);
  Linear sum{.constant = plain.constant};
  for (const auto& [atom, factor] : plain.terms) {
    const auto entry = atom.kind() == ExprKind::Var ? known_.find(atom->var) : known_.end();
    if (entry != known_.end() && entry->second.value) {
      sum.add(*entry->second.value, factor);
    } else {
      sum.add(atom, factor);
    }
  }
  return sum;
}

Range Bounds::range_of_sum(const Linear& sum, DType dtype) const {
  Wide low = sum.constant;
  Wide high = sum.constant;
  for (const auto& [atom, factor] : sum.terms) {
    const Range part = range_of_atom(atom);
    const Wide a = Wide{part.min} * factor;
    const Wide b = Wide{part.max} * factor;
    if (__builtin_add_overflow(low, std::min(a, b), &low) || __builtin_add_overflow(high, std::max(a, b), &high)) {
      return full_range(dtype);
    }
  }
  return fit(low, high, dtype);
}

Range Bounds::range(const Expr& expr) const {
  if (const std::optional<int64_t> value = expr.as_int()) return {*value, *value};
  return is_index_type(expr.dtype()) ? range_of_sum(expanded(expr), expr.dtype()) : range_of_atom(expr);
}

Range Bounds::range_of_atom(const Expr& atom) const {
  const DType dtype = atom.dtype();
  const Range full = full_range(dtype);
  if (!is_integer(dtype) || dtype == DType::U64) return full;
  if (atom.kind() == ExprKind::Var) {
    const auto entry = known_.find(atom->var);
    return entry == known_.end() ? full : entry->second.range;
  }
  if (atom.kind() == ExprKind::Select) return hull(range(atom[1]), range(atom[2]));
  if (atom.kind() == ExprKind::Cast) {
    const Range source = range(atom[0]);
    return fit(source.min, source.max, dtype);
  }
  if (atom.kind() == ExprKind::Load || atom->args.size() != 2) return full;

  const Range a = range(atom[0]);
  const Range b = range(atom[1]);
  switch (atom.kind()) {
    case ExprKind::Min: return {std::min(a.min, b.min), std::min(a.max, b.max)};
    case ExprKind::Max: return {std::max(a.min, b.min), std::max(a.max, b.max)};
    case ExprKind::Mul: {
      const auto [low, high] =
          std::minmax({Wide{a.min} * b.min, Wide{a.min} * b.max, Wide{a.max} * b.min, Wide{a.max} * b.max});
      return fit(low, high, dtype);
    }
    case ExprKind::Div:
      if (b.min > 0) return {std::min(a.min / b.min, a.min / b.max), std::max(a.max / b.min, a.max / b.max)};
      return b.min == 0 ? hull(a, {0, 0}) : full;
    case ExprKind::Mod: {
      if (b.min < 0) return full;
      const int64_t largest = std::max<int64_t>(b.max - 1, 0);
      return {std::clamp<int64_t>(a.min, -largest, 0), std::clamp<int64_t>(a.max, 0, largest)};
    }
    case ExprKind::Shr:
      return a.min >= 0 && b.min == b.max && b.min >= 0 && b.min < 32 ? Range{a.min >> b.min, a.max >> b.min}
                                                                      : hull(a, {0, 0});
    case ExprKind::BitAnd: return b.min >= 0 ? Range{0, b.max} : full;
    default: return full;
  }
}

int64_t Bounds::alignment(const Expr& expr) const {
  if (const std::optional<int64_t> value = expr.as_int()) return lowest_bit(*value);
  if (!is_integer(expr.dtype())) return 1;
  switch (expr.kind()) {
    case ExprKind::Var: {
      const auto entry = known_.find(expr->var);
      if (entry == known_.end()) return 1;
      const Known& known = entry->second;
      return known.range.min == known.range.max ? lowest_bit(known.range.min) : known.alignment;
    }
    case ExprKind::Add:
    case ExprKind::Sub:
    case ExprKind::Min:
    case ExprKind::Max:
    case ExprKind::Mod: return std::min(alignment(expr[0]), alignment(expr[1]));
    case ExprKind::Select: return std::min(alignment(expr[1]), alignment(expr[2]));
    case ExprKind::Mul: return std::min(alignment(expr[0]) * alignment(expr[1]), kMaxAlignment);
    case ExprKind::Neg:
    case ExprKind::Cast: return alignment(expr[0]);
    default: return 1;
  }
}

Range Bounds::gap(const Expr& a, const Expr& b) const {
  const Range x = range(a);
  const Range y = range(b);
  Range apart = fit(Wide{x.min} - y.max, Wide{x.max} - y.min, DType::I64);
  // Terms that cancel say more. As in C, signed arithmetic that is compared is taken not to overflow.
  Linear difference = expanded(a);
  const Linear subtrahend = expanded(b);
  const size_t terms = difference.terms.size() + subtrahend.terms.size();
  difference.add(subtrahend, -1);
  if (difference.terms.size() < terms) {
    const Range together = range_of_sum(difference, DType::I64);
    apart = {std::max(apart.min, together.min), std::min(apart.max, together.max)};
  }
  return apart;
}

Expr Bounds::simplify_division(const Expr& expr) const {
  const DType dtype = expr.dtype();
  const std::optional<int64_t> divisor = expr[1].as_int();
  if (!divisor || *divisor <= 0) return expr;
  const bool is_div = expr.kind() == ExprKind::Div;
  if (!is_div && (*divisor & (*divisor - 1)) == 0 && is_multiple(expr[0], *divisor)) return constant(dtype, 0);

  const Linear numerator = linearize(expr[0]);
  Linear whole;
  Linear rest;
  for (const auto& [atom, factor] : numerator.terms) {
    const bool divides = factor % *divisor == 0;
    (divides ? whole : rest).add(atom, divides ? factor / *divisor : factor);
  }
  whole.constant = numerator.constant / *divisor;
  rest.constant = numerator.constant % *divisor;
  const Expr remainder = rest.to_expr(dtype);
  const Range left = range(remainder);
  const bool exact = remainder.is(0);
  if (!exact && (left.min < 0 || left.max >= *divisor || range(expr[0]).min < 0)) return expr;
  return is_div ? whole.to_expr(dtype) : remainder;
}

Expr Bounds::simplify_node(const Expr& expr) const {
  const ExprKind kind = expr.kind();
  if (is_comparison(kind) && is_index_type(expr[0].dtype())) {
    const std::optional<bool> verdict = decide(kind, gap(expr[0], expr[1]));
    return verdict ? constant(DType::Bool, *verdict ? 1 : 0) : expr;
  }
  if (!is_index_type(expr.dtype()) || kind == ExprKind::Const || kind == ExprKind::Load) return expr;
  if (const Range values = range(expr); values.min == values.max) return constant(expr.dtype(), values.min);
  switch (kind) {
    case ExprKind::Min:
    case ExprKind::Max: {
      const Range apart = gap(expr[0], expr[1]);
      if (apart.min < 0 && apart.max > 0) return expr;
      return expr[(apart.max <= 0) == (kind == ExprKind::Min) ? 0 : 1];
    }
    case ExprKind::Div:
    case ExprKind::Mod: return simplify_division(expr);
    case ExprKind::Add:
    case ExprKind::Sub:
    case ExprKind::Mul: {
      const Expr collected = linearize(expr).to_expr(expr.dtype());
      return node_count(collected) < node_count(expr) ? collected : expr;
    }
    default: return expr;
  }
}

Expr Bounds::simplify(const Expr& expr) const {
  return rewrite(expr, [this](const Expr& node) { return simplify_node(node); });
}

}  // namespace jumar::passes
