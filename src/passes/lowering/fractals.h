/// How matrices lie in the cube core's memories, and the loads from L1 to L0.
///
/// The last two axes of a buffer are a matrix, padded to whole squares (see Kernel::storage_bytes); earlier axes count
/// such matrices. L1 holds NZ, except that 32-bit data is ZZ, the only layout that its transposing load can read.
#pragma once

#include "passes/lowering/writer.h"

namespace jumar::passes {

/// The matrix that a region of a cube buffer lies in.
class Matrix {
 public:
  Matrix(const ir::Kernel& kernel, const ir::Region& region);

  ir::BufferId buffer;
  DType dtype;
  ir::Expr base;  ///< Offset of the matrix in its buffer.
  ir::Expr row;   ///< Origin of the region within it.
  ir::Expr column;
  ir::Expr rows;  ///< Extents of the region; 1 where the axis is indexed.
  ir::Expr columns;
  int64_t padded_rows = 0;
  int64_t padded_columns = 0;
  int64_t fractal_columns = 0;
  int64_t row_step = 0;  ///< Fractals from one to the next one down.
  int64_t column_step = 0;

  /// The element so far down and across from the region's origin. Not for L0A and L0B, whose layout is the product's.
  ir::Element at(const ir::Kernel& kernel, const ir::Expr& down, const ir::Expr& across) const;
};

/// Loads `outer` by `depth` elements from the origin of `from` into L0A (m by k) or L0B (n by k), laid out for an Mmad
/// of that size. `depth_first`: in L1, k counts the rows.
void load_operand(Writer& w, const ir::Element& to, const Matrix& from, const ir::Expr& outer, const ir::Expr& depth,
                  bool depth_first);

/// `c (+)= a * b`, on operands that `load_operand` has laid out. `rows` is that of the layout of `c`.
void multiply(Writer& w, const ir::Element& c, const ir::Element& a, const ir::Element& b, int64_t rows,
              const ir::Expr& columns, const ir::Expr& depth, const ir::Expr& init);

}  // namespace jumar::passes
