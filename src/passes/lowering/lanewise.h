/// One lane-by-lane instruction over a two-dimensional tile, cut to fit the limits on masks, repeats and strides.
#pragma once

#include "passes/lowering/writer.h"

namespace jumar::passes {

struct TileShape {
  ir::Expr rows;
  ir::Expr lanes;
};

/// Rows of consecutive elements in UB. The offset and the row stride are whole blocks.
struct Rows {
  ir::BufferId buffer{};
  ir::Expr offset;
  int64_t row_stride = 0;     ///< In elements; 0 repeats one row.
  bool is_splat = false;      ///< Each row is a single block that stands for all its lanes.
  bool is_temporary = false;  ///< What lies between its rows is of no value.

  bool same_place(const Rows& other) const {
    return buffer == other.buffer && offset == other.offset && row_stride == other.row_stride &&
           is_splat == other.is_splat;
  }
};

/// All of an on-chip buffer's bytes as a vector of another dtype.
ir::BufferId flat_view(ir::Kernel& kernel, ir::BufferId buffer, DType dtype);
Rows reinterpreted(ir::Kernel& kernel, const Rows& rows, DType dtype);

/// `operands` are the destination and then the sources; `extra` holds the scalar or mode.
void emit_lanewise(Writer& w, Op op, const std::vector<Rows>& operands, const TileShape& shape,
                   const Fields& extra = {});

}  // namespace jumar::passes
