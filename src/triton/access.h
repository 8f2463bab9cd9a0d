/// Finds the strided copies behind a block of pointers and its mask.
#pragma once

#include "triton/interval.h"

namespace jumar::triton {

/// An axis along which addresses go up evenly, and on which the mask keeps one interval.
struct Run {
  int axis;
  int64_t stride;
  Interval kept;
};

/// For each point of the looped axes at which `condition` holds, one box of runs.
struct Access {
  Axes looped;
  std::vector<Run> runs;  ///< By falling stride, each a multiple of the next. With none, the scalar unit does the work.
  ir::Expr start;         ///< The offset at which each run's axis is 0.
  ir::Expr condition;
  /// What of the mask is left to apply to the loaded block.
  ir::Expr leftover;
  /// The part of `leftover` that masks elements within the box. Those are then fetched, although nothing needs them.
  ir::Expr holes;
  /// Why this is not one copy, if it is not.
  std::string trouble;

  /// The order of the axes in the block's buffer.
  Axes layout() const;
};

/// `needed` axes are gone through even if the address is the same all along them. The mask of a write is never left
/// over.
Access plan_access(Trace& trace, const Value& pointers, const Value& mask, const Axes& needed, bool is_write);

/// A change to a block's axes that makes its addresses simpler. It is to be made to all the operands of the access.
struct Regrouping {
  enum class Kind : uint8_t {
    Reverse,  ///< The addresses go down along the axis.
    Split,    ///< `(base + axis) / n` and `% n` are simple within each `length` elements.
  };
  Kind kind;
  int axis;
  int64_t length = 0;

  Value apply(const Trace& trace, Value value) const;
  Value undo(Trace& trace, Value value) const;
};

/// A quotient or remainder in an address that is simple unless the block straddles a multiple of the divisor.
struct Wrap {
  ir::Expr dividend;  ///< `base + axis`
  ir::Expr divisor;
  int axis;

  /// Whether the block does not straddle one.
  ir::Expr is_absent(const Trace& trace, const Shape& shape) const;
  /// `value`, given that it does not.
  Value without(const Trace& trace, Value value) const;
};

/// `value` without the wraps that are known never to happen.
Value unwrapped(const Trace& trace, Value value);
std::optional<Regrouping> find_regrouping(const Trace& trace, const Value& pointers);
/// One that few blocks will straddle, so that a test at run time pays.
std::optional<Wrap> find_rare_wrap(Trace& trace, const Value& pointers);

}  // namespace jumar::triton
