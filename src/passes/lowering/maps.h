/// Ways of taking a Map apart.
#pragma once

#include "passes/lowering/writer.h"

namespace jumar::passes {

using Axes = std::vector<ir::Map::Axis>;
using MapAction = std::function<void(ir::Map)>;

/// Whether only the first operand is always evaluated.
constexpr bool is_lazy(ir::ExprKind kind) {
  return kind == ir::ExprKind::Select || kind == ir::ExprKind::And || kind == ir::ExprKind::Or;
}

Exprs extents_of(const Axes& axes);
/// Replaces a variable in the target and the value.
void replace(ir::Map& map, ir::VarId var, const ir::Expr& value);

/// Where a new scratch tile keeps the value of each point of a grid.
ir::Element scratch_per_point(Writer& w, std::string name, DType dtype, const Axes& axes);

/// A loop over the first axis, around what `action` writes for the others.
void peel_outer_axis(Writer& w, const ir::Map& map, const MapAction& action);

/// Covers the grid with pieces for which a float32 tile is no larger than `Options::scratch_bytes`.
void in_pieces(Writer& w, const ir::Map& map, const MapAction& action);

}  // namespace jumar::passes
