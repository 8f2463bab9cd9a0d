#pragma once

#include <cstdint>
#include <vector>

#include "ir/expr.h"

namespace jumar::passes {

constexpr bool is_index_type(DType dtype) { return dtype == DType::I32 || dtype == DType::I64; }

/// A sum of multiples of atoms, plus a constant. An atom is any expression that is not itself such a sum.
struct Linear {
  struct Term {
    ir::Expr atom;
    int64_t factor;
  };
  std::vector<Term> terms;
  int64_t constant = 0;

  void add(const ir::Expr& atom, int64_t factor);
  void add(const Linear& other, int64_t factor = 1);
  /// Removes the term of `atom` and returns its factor, or 0.
  int64_t take(const ir::Expr& atom);
  ir::Expr to_expr(DType dtype = DType::I32) const;
};

/// Exact under wrapping arithmetic.
Linear linearize(const ir::Expr& expr);

/// Also looks through casts between int32 and int64, since an index that is in bounds fits both.
Linear linearize_index(const ir::Expr& expr);

}  // namespace jumar::passes
