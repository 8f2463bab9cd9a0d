/// The part of one axis on which a comparison holds.
#pragma once

#include "triton/trace.h"

namespace jumar::triton {

struct Interval {
  ir::Expr begin;  ///< Both are int32, from 0 to the axis's extent. They may vary along other axes.
  ir::Expr end;
};

/// None unless `condition` compares integers that are linear in the axis.
std::optional<Interval> solve(const Trace& trace, const ir::Expr& condition, int axis, int64_t extent);

/// `condition` as `axis < end` or `axis >= begin`, if it is about one axis alone. That is cheaper to compute than
/// the indices that it was written with.
ir::Expr tighten(Trace& trace, const ir::Expr& condition, const Shape& shape);

}  // namespace jumar::triton
