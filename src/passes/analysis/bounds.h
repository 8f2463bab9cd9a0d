/// The range analysis: what is known of integer expressions wherever their variables are in scope.
#pragma once

#include <cstdint>
#include <optional>
#include <unordered_map>

#include "ir/kernel.h"
#include "passes/analysis/linear.h"

namespace jumar::passes {

/// Holds any product of two bounds.
__extension__ using Wide = __int128;

struct Range {
  int64_t min;
  int64_t max;  ///< Inclusive.
};

class Bounds {
 public:
  explicit Bounds(const ir::Kernel& kernel);

  /// For variables made after construction. A variable that is declared twice keeps what holds of both.
  void declare_let(ir::VarId var, const ir::Expr& value);
  void declare_loop(ir::VarId var, const ir::Expr& begin, const ir::Expr& end);
  /// For a variable that has these values in any kernel that stays within its buffers.
  void assume(ir::VarId var, Range values, int64_t alignment) { declare(var, {values, alignment}); }

  Range range(const ir::Expr& expr) const;
  /// A power of two that divides `expr`, and a large one if `expr` is 0.
  int64_t alignment(const ir::Expr& expr) const;
  bool is_multiple(const ir::Expr& expr, int64_t power_of_two) const { return alignment(expr) >= power_of_two; }
  bool proves(const ir::Expr& condition) const { return simplify(condition).is(1); }
  bool same(const ir::Expr& a, const ir::Expr& b) const { return a == b || simplify(a - b).is(0); }

  /// An equal expression that is no larger. Floats and unsigned arithmetic are left as they are.
  ir::Expr simplify(const ir::Expr& expr) const;

 private:
  struct Known {
    Range range;
    int64_t alignment = 1;
    std::optional<Linear> value;  ///< In terms of variables that have none.
    int weight = 0;               ///< The nodes that following `value` visits, through the variables in it.
  };

  void declare(ir::VarId var, Known known);
  Linear expanded(const ir::Expr& expr) const;
  Range range_of_sum(const Linear& sum, DType dtype) const;
  Range range_of_atom(const ir::Expr& atom) const;
  ir::Expr simplify_node(const ir::Expr& expr) const;
  ir::Expr simplify_division(const ir::Expr& expr) const;
  /// The range of `a - b`, which unlike that expression does not wrap.
  Range gap(const ir::Expr& a, const ir::Expr& b) const;

  const ir::Kernel& kernel_;
  std::unordered_map<ir::VarId, Known> known_;
};

}  // namespace jumar::passes
