/// What all copies between GM and a core have in common.
#pragma once

#include "passes/lowering/writer.h"

namespace jumar::passes {

struct Transfer {
  bool inbound;       ///< From GM.
  ir::Region global;  ///< Cut to what moves.
  ir::Region local;   ///< Likewise.
  ir::Expr is_short;  ///< Whether less moves than the destination region holds.
};

/// Whether `shape` is less than `other` on any axis.
ir::Expr is_shorter(const Bounds& bounds, const Exprs& shape, const Exprs& other);

/// Binds the extents that move: the smaller side's, clipped to the tensor if the copy asks for that.
Transfer transfer_of(Writer& w, const ir::Tile& copy);

/// The strides, in elements, of the axes of a region that have an extent.
Exprs region_strides(const ir::Kernel& kernel, const ir::Region& region);

/// Writes a store in atomic mode if the copy asks for that.
void with_atomics(Writer& w, const ir::Tile& copy, const std::function<void()>& store);

}  // namespace jumar::passes
