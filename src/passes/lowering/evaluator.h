/// Computes an expression of up to two axes for a whole tile at once, one vector instruction per operation.
#pragma once

#include <optional>
#include <utility>
#include <vector>

#include "passes/lowering/expansions.h"
#include "passes/lowering/lanewise.h"

namespace jumar::passes {

/// Loads in the expressions that an Evaluator is given have all their offset in the last index.
class Evaluator {
 public:
  /// `row` is absent for a single row. `quantum` is what rows of temporaries are rounded up to, in elements.
  Evaluator(Writer& writer, std::optional<ir::VarId> row, ir::VarId lane, TileShape shape, int64_t quantum,
            bool as_written = false);

  /// Stores `value` at `offset`, an expression of the axes, in `buffer`.
  void store(ir::BufferId buffer, const ir::Expr& offset, const ir::Expr& value);

  /// `expr` in terms that the scalar unit can compute. The vector unit does the rest first.
  ir::Expr scalarised(const ir::Expr& expr, const ir::Expr& guard = {});

 private:
  using Target = std::optional<Rows>;

  // Values: evaluator.cpp.
  Rows tile(const ir::Expr& expr, const Target& into = {});
  Rows compute(const ir::Expr& expr, const Target& into);
  Rows operation(const ir::Expr& expr, const Target& into);
  std::optional<Rows> find_known(const ir::Expr& expr) const;
  bool takes_temporary(const ir::Expr& expr) const;
  Rows operand(const ir::Expr& expr, const Target& into, const Target& other_operand = {});
  Rows count_from(const ir::Expr& first, const Target& into);
  Rows arithmetic(const ir::Expr& expr, const Target& into);
  std::optional<ir::Expr> simpler_form(const ir::Expr& expr);
  std::optional<Rows> with_scalar(const ir::Expr& expr, const Target& into);
  std::optional<Rows> on_tiles(const ir::Expr& expr, const Target& into);
  Rows multiply_add(const ir::Expr& expr, const Target& into);
  Rows convert(const ir::Expr& expr, const Target& into);
  Rows by_scalar_loops(const ir::Expr& expr, const Target& into);
  ir::Expr share(const ir::Expr& expr);
  Share sharing() {
    return [this](const ir::Expr& expr) { return share(expr); };
  }
  ir::Expr by_vector_unit(const ir::Expr& expr);

  // Moving data: evaluator_moves.cpp.
  std::optional<Rows> rows_at(ir::BufferId buffer, const ir::Expr& offset) const;
  Rows uniform(const ir::Expr& expr, const Target& into);
  Rows uniform_by_words(const ir::Expr& value, const Target& into);
  bool is_whole_words(DType dtype) const;
  /// The shape in 16-bit words, rounded up.
  TileShape in_words(DType dtype) const;
  Rows spread_column(const ir::Expr& expr);
  Rows gather(const ir::Expr& load, const Target& into);
  void move(const Rows& to, const Rows& from);
  void scalar_loops(ir::BufferId buffer, const ir::Expr& offset, const ir::Expr& value);

  // Conditions: evaluator_masks.cpp. A mask has one bit for each element of a temporary, padding included.
  ir::BufferId mask(const ir::Expr& condition);
  ir::BufferId compare(const ir::Expr& comparison);
  std::optional<ir::Expr> by_difference(const ir::Expr& comparison) const;
  Rows choose(const ir::Expr& selection, const Target& into);
  Rows dense(const ir::Expr& expr, int64_t readable);
  bool is_dense(const Rows& rows) const;
  int64_t mask_bits() const;

  bool is_uniform(const ir::Expr& expr) const;
  bool is_old_value(const ir::Expr& load) const;
  bool may_fault(const ir::Expr& expr) const;
  Rows temporary(DType dtype, int64_t at_least = 0);
  Rows destination(DType dtype, const Target& into) { return into ? *into : temporary(dtype); }
  ir::Expr offset_in(const Rows& rows) const;
  ir::Element start_of(const Rows& rows, const ir::Expr& row = 0) const;
  ir::Expr element_of(const Rows& rows) const;
  DType dtype_of(const Rows& rows) const { return w_.kernel[rows.buffer].dtype; }
  Evaluator single_row(ir::VarId lane, const ir::Expr& lanes) const {
    return {w_, std::nullopt, lane, {1, lanes}, quantum_};
  }

  Writer& w_;
  const std::optional<ir::VarId> row_;
  const ir::VarId lane_;
  const TileShape shape_;
  const int64_t quantum_;
  const int64_t max_rows_;
  const int64_t pitch_;
  const bool as_written_;
  ir::Expr named_;      ///< The operation that the user named, if `as_written_`.
  ir::Expr old_value_;  ///< What the target holds, which is safe to read at every point.
  std::vector<std::pair<ir::Expr, Rows>> known_;
};

/// Whether the scalar unit cannot do this one operation.
bool needs_vector_unit(const ir::Expr& expr);

}  // namespace jumar::passes
