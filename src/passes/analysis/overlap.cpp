/// The dependence test. Two footprints meet if the difference of their addresses, a sum of bounded integer unknowns,
/// can be small enough. That is decided by search, largest stride first, and taken to be so if the search runs long.
#include <algorithm>

#include "passes/analysis/footprint.h"

namespace jumar::passes {
namespace {

Wide floor_div(Wide value, Wide step) { return value / step - (value % step < 0 ? 1 : 0); }
Wide ceil_div(Wide value, Wide step) { return -floor_div(-value, step); }
Wide gcd(Wide a, Wide b) { return b == 0 ? a : gcd(b, a % b); }

/// A constant plus multiples of independent unknowns.
class Equation {
 public:
  void add(Wide constant) { constant_ += constant; }

  void add(Wide factor, Wide min, Wide max) {
    if (factor < 0) return add(-factor, -max, -min);
    if (min == max || factor == 0) return add(factor * min);
    auto at = std::ranges::find_if(unknowns_, [&](const Unknown& it) { return it.factor <= factor; });
    if (at == unknowns_.end() || at->factor != factor) at = unknowns_.insert(at, {factor, 0, 0});
    at->min += min;
    at->max += max;
  }

  void add(const std::vector<Footprint::Stride>& strides, int sign) {
    for (const Footprint::Stride& stride : strides) add(Wide{stride.bytes} * sign, stride.first, stride.last);
  }

  bool may_lie_within(Wide low, Wide high) const {
    int budget = 64;
    return search(0, low - constant_, high - constant_, budget);
  }

 private:
  struct Unknown {
    Wide factor, min, max;
  };

  /// The least and the greatest value, of the unknowns from `first` on.
  std::pair<Wide, Wide> span(size_t first) const {
    Wide min = 0;
    Wide max = 0;
    for (size_t i = first; i < unknowns_.size(); ++i) {
      min += unknowns_[i].factor * unknowns_[i].min;
      max += unknowns_[i].factor * unknowns_[i].max;
    }
    return {min, max};
  }

  bool search(size_t next, Wide low, Wide high, int& budget) const {
    if (next == unknowns_.size()) return low <= 0 && 0 <= high;
    Wide common = 0;
    for (size_t i = next; i < unknowns_.size(); ++i) common = gcd(unknowns_[i].factor, common);
    if (ceil_div(low, common) > floor_div(high, common)) return false;
    const auto& [factor, min, max] = unknowns_[next];
    const auto [rest_min, rest_max] = span(next + 1);
    const Wide last = std::min(max, floor_div(high - rest_min, factor));
    for (Wide value = std::max(min, ceil_div(low - rest_max, factor)); value <= last; ++value) {
      --budget;
      if (budget < 0 || search(next + 1, low - factor * value, high - factor * value, budget)) return true;
    }
    return false;
  }

  Wide constant_ = 0;
  std::vector<Unknown> unknowns_;  ///< Largest factor first.
};

class OverlapTest {
 public:
  OverlapTest(const Symbolic& symbolic, const Footprint& earlier, const Footprint& later, Range trips)
      : symbolic_(symbolic),
        before_(earlier.start),
        now_(later.start),
        trips_(trips),
        low_(1 - later.run),
        high_(earlier.run - 1) {
    difference_.add(now_.constant - before_.constant);
    difference_.add(later.strides, 1);
    difference_.add(earlier.strides, -1);
  }

  bool run() {
    const std::optional<Digits> digits = take_digits();
    for (const Sum::Term& term : std::vector(now_.terms)) relate(term.atom);
    for (const auto& [atom, factor] : now_.terms) add_free(atom, factor);
    for (const auto& [atom, factor] : before_.terms) add_free(atom, -factor);
    if (!digits) return difference_.may_lie_within(low_, high_);

    const auto with = [&](Wide quotient_min, Wide quotient_max, Wide remainder_min, Wide remainder_max) {
      Equation one_case = difference_;
      one_case.add(digits->quotient.factor, quotient_min, quotient_max);
      one_case.add(digits->remainder.factor, remainder_min, remainder_max);
      return quotient_min <= quotient_max && remainder_min <= remainder_max && one_case.may_lie_within(low_, high_);
    };
    const Wide q = width(digits->quotient.atom);
    const Wide r = width(digits->remainder.atom);
    return with(1, q, -r, r) || with(-q, -1, -r, r) || with(0, 0, 1, r) || with(0, 0, -r, -1);
  }

 private:
  /// The quotient and the remainder of a number that differs between any two trips, so that one of them does too. A
  /// loop over the tiles of a grid has them.
  struct Digits {
    Sum::Term quotient, remainder;
  };

  Wide width(AtomId atom) const { return Wide{symbolic_[atom].range.max} - symbolic_[atom].range.min; }

  std::optional<Digits> take_digits() {
    if (trips_.min == 0 || before_.terms != now_.terms) return std::nullopt;
    for (const Sum::Term quotient : now_.terms) {
      const Atom& q = symbolic_[quotient.atom];
      if (q.kind != Atom::Kind::Quotient || symbolic_.growth(q.numerator, q.numerator, 1).value_or(0) == 0) continue;
      for (const Sum::Term remainder : now_.terms) {
        const Atom& r = symbolic_[remainder.atom];
        if (r.kind != Atom::Kind::Remainder || r.expr.kind() != ir::ExprKind::Mod || r.divisor != q.divisor ||
            r.numerator != q.numerator)
          continue;
        for (Sum* sum : {&before_, &now_}) {
          sum->take(quotient.atom);
          sum->take(remainder.atom);
        }
        return Digits{quotient, remainder};
      }
    }
    return std::nullopt;
  }

  void add_free(AtomId atom, int64_t factor) {
    difference_.add(factor, symbolic_[atom].range.min, symbolic_[atom].range.max);
  }

  /// Moves a term of the later address into the equation with its counterpart in the earlier one, if it has any.
  void relate(AtomId id) {
    const Atom& atom = symbolic_[id];
    const bool is_steady = trips_.max == 0 || !symbolic_.varies(id);
    if (is_steady || atom.kind == Atom::Kind::Index) {
      if (const int64_t earlier = before_.take(id); earlier != 0) {
        add_free(id, now_.take(id) - earlier);
        if (!is_steady) difference_.add(earlier, trips_.min, trips_.max);
        return;
      }
    }
    if (atom.kind != Atom::Kind::Remainder || (!is_steady && trips_.min != trips_.max)) return;
    for (const Sum::Term term : before_.terms) {
      const Atom& other = symbolic_[term.atom];
      if (other.kind != atom.kind || other.divisor != atom.divisor ||
          !std::binary_search(now_.terms.begin(), now_.terms.end(), Sum::Term{id, term.factor}))
        continue;
      const std::optional<int64_t> grown = symbolic_.growth(other.numerator, atom.numerator, trips_.min);
      if (!grown) continue;
      // The remainders differ by `grown`, give or take whole divisors.
      const Wide least = ceil_div(Wide{atom.range.min} - other.range.max - *grown, atom.divisor);
      const Wide most = floor_div(Wide{atom.range.max} - other.range.min - *grown, atom.divisor);
      difference_.add(Wide{term.factor} * *grown);
      difference_.add(Wide{term.factor} * atom.divisor, least, std::max(least, most));
      now_.take(id);
      before_.take(term.atom);
      return;
    }
  }

  const Symbolic& symbolic_;
  Sum before_, now_;  ///< The terms that are not yet in the equation.
  const Range trips_;
  const Wide low_, high_;
  Equation difference_;
};

}  // namespace

Range hull_of(const Symbolic& symbolic, const Footprint& footprint) {
  const Range start = symbolic.range(footprint.start);
  Wide min = start.min;
  Wide max = Wide{start.max} + footprint.run - 1;
  for (const auto& [bytes, first, last] : footprint.strides) {
    min += Wide{bytes} * (bytes > 0 ? first : last);
    max += Wide{bytes} * (bytes > 0 ? last : first);
  }
  const auto clamp = [](Wide byte) {
    return static_cast<int64_t>(std::clamp<Wide>(byte, -Footprint::kEndless, Footprint::kEndless));
  };
  return {clamp(min), clamp(max)};
}

Footprint over_all_trips(const Symbolic& symbolic, Footprint footprint) {
  std::erase_if(footprint.start.terms, [&](const Sum::Term& term) {
    if (!symbolic.varies(term.atom)) return false;
    footprint.strides.push_back({term.factor, symbolic[term.atom].range.min, symbolic[term.atom].range.max});
    return true;
  });
  return footprint;
}

bool may_overlap(const Symbolic& symbolic, const Footprint& earlier, const Footprint& later, Range trips) {
  return earlier.run > 0 && later.run > 0 && OverlapTest(symbolic, earlier, later, trips).run();
}

}  // namespace jumar::passes
