/// Seeded random IR, and a look at what a call throws.
#pragma once

#include <random>
#include <vector>

#include "ir/kernel.h"
#include "support/diagnostic.h"

namespace jumar::ir {

/// A diagnostic with the code Internal if nothing is thrown.
template <typename Action>
Diagnostic fault_of(Action action) {
  try {
    action();
  } catch (const DiagnosticError& error) {
    return error.diagnostic();
  }
  return {.message = "nothing was thrown"};
}

class RandomExprs {
 public:
  RandomExprs(uint64_t seed, bool tile_level) : random_(seed), tile_level_(tile_level) {}

  /// What expressions are made of, besides constants.
  std::vector<Expr> leaves;

  int below(size_t count) { return static_cast<int>(random_() % count); }
  DType dtype() { return static_cast<DType>(below(kDTypeCount)); }

  /// Mostly the values at which arithmetic goes wrong.
  Expr constant(DType type) {
    if (type == DType::Bool) return ir::constant(type, below(2));
    const int width = 8 * size_of(type);
    const Bits ones = ~Bits{0} >> (64 - width);
    switch (below(6)) {
      case 0: return ir::constant(type, below(5) - 2);
      case 1: return constant_of_bits(type, (Bits{1} << (width - 1)) - below(2));
      case 2: return float_constant(type, below(2) == 0 ? 1e300 : -1e300);
      case 3: return float_constant(type, below(1000) / 10.0);
      default: return constant_of_bits(type, random_() & ones);
    }
  }

  Expr expr(DType type, int depth) {
    if (depth == 0) return leaves.empty() || below(4) == 0 ? constant(type) : cast(type, leaves[below(leaves.size())]);
    const ExprKind last = tile_level_ ? ExprKind::MulAdd : ExprKind::Bitcast;
    const auto kind = static_cast<ExprKind>(below(static_cast<int>(last) + 1));
    const DType inner = below(2) == 0 ? type : dtype();
    if (kind == ExprKind::Bitcast && size_of(inner) == size_of(type) && type != DType::Bool) {
      return bitcast(type, expr(inner, depth - 1));
    }
    if (kind < ExprKind::Add || kind == ExprKind::Cast || kind == ExprKind::Bitcast) {
      return cast(type, expr(inner, depth - 1), static_cast<Rounding>(tile_level_ ? below(7) : 0));
    }
    const bool needs_integers = kind == ExprKind::Mod || (kind >= ExprKind::Shl && kind <= ExprKind::BitNot);
    std::vector<Expr> operands(operand_count(kind));
    for (Expr& it : operands) it = expr(needs_integers && is_float(inner) ? DType::I32 : inner, below(depth));
    return cast(type, apply(kind, std::move(operands)));
  }

 private:
  std::mt19937_64 random_;
  bool tile_level_;
};

}  // namespace jumar::ir
