/// Integer expressions in a normal form that can be compared between two trips of a loop. Bindings are followed, and
/// signed arithmetic is taken not to overflow.
#pragma once

#include <map>
#include <optional>
#include <tuple>
#include <unordered_map>
#include <vector>

#include "passes/analysis/bounds.h"

namespace jumar::passes {

enum class AtomId : int32_t {};

/// Multiples of atoms, plus a constant. Equal sums have equal values within one trip.
struct Sum {
  struct Term {
    AtomId atom;
    int64_t factor;
    auto operator<=>(const Term&) const = default;
  };
  std::vector<Term> terms;  ///< By atom; no factor is 0.
  int64_t constant = 0;

  Sum& add(const Sum& other, int64_t factor = 1);
  /// Removes the term of `atom` and returns its factor, or 0.
  int64_t take(AtomId atom);
  auto operator<=>(const Sum&) const = default;
};

struct Atom {
  enum class Kind : uint8_t { Other, Index, Quotient, Remainder };
  Kind kind = Kind::Other;
  Range range{};
  int depth = 0;  ///< Of the innermost loop from trip to trip of which it may change; 0 for none.
  ir::Expr expr;
  Sum numerator;        ///< Of a Quotient or Remainder.
  int64_t divisor = 0;  ///< Likewise, and positive.
};

/// Follows one core's program in the order of its text.
class Symbolic {
 public:
  Symbolic(const ir::Kernel& kernel, const Bounds& bounds) : kernel_(kernel), bounds_(bounds) {}

  void bind(const ir::Let& let);
  /// `counted` is null for a While.
  void enter_loop(const ir::For* counted);
  void leave_loop() { --depth_; }
  int depth() const { return depth_; }

  /// Each load and each read of a mutable variable is an atom that equals no other.
  Sum sum_of(const ir::Expr& expr);
  const Atom& operator[](AtomId atom) const { return atoms_[static_cast<size_t>(atom)]; }
  Range range(const Sum& sum) const;
  /// Whether an atom may change from trip to trip of the current loop.
  bool varies(AtomId atom) const { return depth_ > 0 && (*this)[atom].depth == depth_; }

  /// `later` less what `earlier` was `trips` trips of the current loop ago, if that is a constant.
  std::optional<int64_t> growth(const Sum& earlier, const Sum& later, int64_t trips) const;
  /// Whether both are remainders by one divisor, of numerators that are then congruent.
  bool same_remainder(AtomId earlier, AtomId later, int64_t trips) const;

  /// `expr` without the current loop's bindings, so that it means the same anywhere in a trip; none if it cannot.
  std::optional<ir::Expr> throughout_trip(const ir::Expr& expr) const;

 private:
  struct Binding {
    Sum sum;
    ir::Expr value;  ///< Undefined unless a Let bound it.
    int depth;
  };

  std::optional<Sum> linear_sum(const ir::Expr& expr, const std::vector<Sum>& operands) const;
  Sum atom_of(const ir::Expr& expr, std::vector<Sum> operands);
  Range range_of(const ir::Expr& expr, const std::vector<Sum>& operands) const;
  Sum add(Atom atom);

  const ir::Kernel& kernel_;
  const Bounds& bounds_;
  int depth_ = 0;
  std::vector<Atom> atoms_;
  std::unordered_map<ir::VarId, Binding> bindings_;
  std::map<std::tuple<ir::ExprKind, DType, ir::Bits, std::vector<Sum>>, Sum> known_;
};

}  // namespace jumar::passes
