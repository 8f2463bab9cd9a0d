#include "passes/analysis/symbolic.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "ir/queries.h"
#include "ir/walk.h"

namespace jumar::passes {

using namespace ir;

namespace {

/// A sum with larger numbers in it becomes an atom, so that arithmetic on sums cannot overflow.
constexpr int64_t kLargestFactor = int64_t{1} << 40;

Range saturated(Wide min, Wide max) {
  const auto clamp = [](Wide value) { return static_cast<int64_t>(std::clamp<Wide>(value, -INT64_MAX, INT64_MAX)); };
  return {clamp(min), clamp(max)};
}

int64_t magnitude(const Sum& sum) {
  int64_t largest = std::abs(sum.constant);
  for (const Sum::Term& term : sum.terms) largest = std::max(largest, std::abs(term.factor));
  return largest;
}

}  // namespace

Sum& Sum::add(const Sum& other, int64_t factor) {
  constant += other.constant * factor;
  for (const Term& term : other.terms) {
    auto at = std::ranges::find_if(terms, [&](const Term& mine) { return mine.atom >= term.atom; });
    if (at == terms.end() || at->atom != term.atom) at = terms.insert(at, {term.atom, 0});
    at->factor += term.factor * factor;
    if (at->factor == 0) terms.erase(at);
  }
  return *this;
}

int64_t Sum::take(AtomId atom) {
  const auto at = std::ranges::find_if(terms, [&](const Term& term) { return term.atom == atom; });
  if (at == terms.end()) return 0;
  const int64_t factor = at->factor;
  terms.erase(at);
  return factor;
}

void Symbolic::bind(const Let& let) {
  if (!kernel_[let.var].is_mutable) bindings_[let.var] = {sum_of(let.value), let.value, depth_};
}

void Symbolic::enter_loop(const For* counted) {
  if (counted != nullptr) {
    const int64_t first = range(sum_of(counted->begin)).min;
    const int64_t last = std::max(first, range(sum_of(counted->end)).max - 1);
    const Sum index = add({Atom::Kind::Index, {first, last}, depth_ + 1, kernel_.read(counted->var)});
    bindings_[counted->var] = {index, {}, depth_ + 1};
  }
  ++depth_;
}

Sum Symbolic::add(Atom atom) {
  atoms_.push_back(std::move(atom));
  return {{{static_cast<AtomId>(atoms_.size() - 1), 1}}};
}

Sum Symbolic::sum_of(const Expr& expr) {
  if (const std::optional<int64_t> value = expr.as_int(); value && *value > -kLargestFactor && *value < kLargestFactor)
    return {.constant = *value};
  const bool is_variable = expr.kind() == ExprKind::Var;
  if (expr.kind() == ExprKind::Load || (is_variable && kernel_[expr->var].is_mutable))
    return add({.range = range_of(expr, {}), .depth = depth_, .expr = expr});
  if (is_variable) {
    if (!bindings_.contains(expr->var))
      bindings_[expr->var] = {add({.range = range_of(expr, {}), .expr = expr}), {}, 0};
    return bindings_[expr->var].sum;
  }
  std::vector<Sum> operands;
  for (const Expr& operand : expr->args) operands.push_back(sum_of(operand));
  if (std::optional<Sum> sum = linear_sum(expr, operands); sum && magnitude(*sum) < kLargestFactor) return *sum;
  return atom_of(expr, std::move(operands));
}

std::optional<Sum> Symbolic::linear_sum(const Expr& expr, const std::vector<Sum>& operands) const {
  if (!is_index_type(expr.dtype())) return std::nullopt;
  switch (expr.kind()) {
    case ExprKind::Add: return Sum(operands[0]).add(operands[1]);
    case ExprKind::Sub: return Sum(operands[0]).add(operands[1], -1);
    case ExprKind::Neg: return Sum().add(operands[0], -1);
    case ExprKind::Cast: return is_index_type(expr[0].dtype()) ? std::optional(operands[0]) : std::nullopt;
    case ExprKind::Mul: {
      const size_t fixed = operands[0].terms.empty() ? 0 : 1;
      if (!operands[fixed].terms.empty() || Wide{magnitude(operands[0])} * magnitude(operands[1]) >= kLargestFactor)
        return std::nullopt;
      return Sum().add(operands[1 - fixed], operands[fixed].constant);
    }
    case ExprKind::Div: {
      const int64_t divisor = operands[1].terms.empty() ? operands[1].constant : 0;
      Sum quotient = operands[0];
      const auto divide = [&](int64_t& number) {
        return divisor > 0 && std::exchange(number, number / divisor) % divisor == 0;
      };
      const bool exact = divide(quotient.constant) &&
                         std::ranges::all_of(quotient.terms, [&](Sum::Term& term) { return divide(term.factor); });
      return exact ? std::optional(quotient) : std::nullopt;
    }
    default: return std::nullopt;
  }
}

Sum Symbolic::atom_of(const Expr& expr, std::vector<Sum> operands) {
  const ExprKind kind = expr.kind();
  const Bits detail = kind == ExprKind::Const ? expr->bits : static_cast<Bits>(expr->rounding);
  const auto [entry, fresh] = known_.try_emplace({kind, expr.dtype(), detail, operands});
  if (!fresh) return entry->second;

  Atom atom{.range = range_of(expr, operands), .expr = expr};
  for (const Sum& operand : operands) {
    for (const Sum::Term& term : operand.terms) atom.depth = std::max(atom.depth, (*this)[term.atom].depth);
  }
  if (is_index_type(expr.dtype()) && operands.size() == 2 && operands[1].terms.empty() && operands[1].constant > 0) {
    const bool masks = kind == ExprKind::BitAnd && std::has_single_bit(static_cast<uint64_t>(operands[1].constant + 1));
    if (kind == ExprKind::Div) atom.kind = Atom::Kind::Quotient;
    if (kind == ExprKind::Mod || masks) atom.kind = Atom::Kind::Remainder;
    atom.divisor = operands[1].constant + (masks ? 1 : 0);
    atom.numerator = std::move(operands[0]);
  }
  return entry->second = add(std::move(atom));
}

/// Says more than Bounds of arithmetic on symbols, which to Bounds may have wrapped.
Range Symbolic::range_of(const Expr& expr, const std::vector<Sum>& operands) const {
  const Range usual = bounds_.range(expr);
  Range own = saturated(usual.min, usual.max);
  if (!is_index_type(expr.dtype()) || operands.size() != 2) return own;
  const Range a = range(operands[0]);
  const Range b = range(operands[1]);
  const ExprKind kind = expr.kind();
  if (kind == ExprKind::Min) own = {std::min(a.min, b.min), std::min(a.max, b.max)};
  if (kind == ExprKind::Max) own = {std::max(a.min, b.min), std::max(a.max, b.max)};
  if (a.min >= 0 && b.min >= 0) {
    if (kind == ExprKind::Mul) own = saturated(Wide{a.min} * b.min, Wide{a.max} * b.max);
    if (kind == ExprKind::Div || kind == ExprKind::Mod) own.min = 0;
  }
  if (kind == ExprKind::Div && b.min > 0) own.max = std::max<int64_t>(a.max / b.min, 0);
  const Range both{std::max(own.min, usual.min), std::min(own.max, usual.max)};
  return both.min <= both.max ? both : own;
}

Range Symbolic::range(const Sum& sum) const {
  Wide min = sum.constant;
  Wide max = sum.constant;
  for (const auto& [atom, factor] : sum.terms) {
    const Range values = (*this)[atom].range;
    min += Wide{factor} * (factor > 0 ? values.min : values.max);
    max += Wide{factor} * (factor > 0 ? values.max : values.min);
  }
  return saturated(min, max);
}

std::optional<int64_t> Symbolic::growth(const Sum& earlier, const Sum& later, int64_t trips) const {
  if (earlier.terms != later.terms) return std::nullopt;
  int64_t grown = later.constant - earlier.constant;
  for (const auto& [atom, factor] : later.terms) {
    if (trips == 0 || !varies(atom)) continue;
    if ((*this)[atom].kind != Atom::Kind::Index) return std::nullopt;
    grown += factor * trips;
  }
  return grown;
}

bool Symbolic::same_remainder(AtomId earlier, AtomId later, int64_t trips) const {
  const Atom& a = (*this)[earlier];
  const Atom& b = (*this)[later];
  if (a.kind != Atom::Kind::Remainder || b.kind != a.kind || a.divisor != b.divisor) return false;
  const std::optional<int64_t> grown = growth(a.numerator, b.numerator, trips);
  return grown && *grown % a.divisor == 0;
}

std::optional<Expr> Symbolic::throughout_trip(const Expr& expr) const {
  int budget = 32;  // of bindings to follow: a chain in which each uses the last twice would double at each link
  const std::function<Expr(const Expr&)> follow = [&](const Expr& e) {
    const auto entry = e.kind() == ExprKind::Var ? bindings_.find(e->var) : bindings_.end();
    if (entry == bindings_.end() || !entry->second.value.defined() || entry->second.depth < depth_) return e;
    return --budget < 0 ? e : rewrite(entry->second.value, follow);
  };
  const Expr whole = rewrite(expr, follow);
  return budget >= 0 && is_stable(kernel_, whole) ? std::optional(whole) : std::nullopt;
}

}  // namespace jumar::passes
