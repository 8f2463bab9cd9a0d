#include "passes/lowering/fractals.h"

#include <algorithm>

#include "passes/analysis/layout.h"
#include "support/arithmetic.h"
#include "support/text.h"

namespace jumar::passes {

using namespace ir;

Matrix::Matrix(const Kernel& kernel, const Region& region)
    : buffer(region.buffer), dtype(kernel[buffer].dtype), base(0), row(0), column(0), rows(1), columns(1) {
  const std::vector<int64_t> shape = constant_shape(kernel[buffer]);
  const size_t rank = shape.size();
  const bool is_accumulator = kernel.mem(buffer) == Mem::L0C;
  const auto [padded_down, padded_across] = kernel.padded_matrix(buffer);
  padded_rows = padded_down;
  padded_columns = padded_across;
  for (size_t axis = 0; axis < rank; ++axis) {
    const Expr origin = cast(DType::I32, region.origin[axis]);
    const Expr extent = region.extents[axis].defined() ? cast(DType::I32, region.extents[axis]) : Expr(1);
    if (axis + 2 < rank) base = base * shape[axis] + origin;
    if (axis + 2 == rank) std::tie(row, rows) = std::pair(origin, extent);
    if (axis + 1 == rank) std::tie(column, columns) = std::pair(origin, extent);
  }
  base = base * (padded_rows * padded_columns);
  fractal_columns = is_accumulator ? kFractalRows : block_elements(dtype);
  const bool is_zz = !is_accumulator && size_of(dtype) == 4;
  row_step = is_zz ? padded_columns / fractal_columns : 1;
  column_step = is_zz ? 1 : padded_rows / kFractalRows;
}

Element Matrix::at(const Kernel& kernel, const Expr& down, const Expr& across) const {
  const Expr r = row + down;
  const Expr c = column + across;
  const Expr rows_before = row_step == 1 ? r : r / kFractalRows * (row_step * kFractalRows) + r % kFractalRows;
  return element_at(kernel, buffer,
                    base + (rows_before + c / fractal_columns * (column_step * kFractalRows)) * fractal_columns +
                        c % fractal_columns);
}

void load_operand(Writer& w, const Element& to, const Matrix& from, const Expr& outer, const Expr& depth,
                  bool depth_first) {
  const int64_t size = size_of(from.dtype);
  const int64_t side = square_side(from.dtype);
  const int64_t fractal = kFractalBytes / size;
  const bool moves_squares = depth_first && size != 2;
  if (const int64_t unit = moves_squares ? side : kFractalRows;
      (from.row_step != 1 || moves_squares) && !w.bounds.is_multiple(from.row, unit)) {
    w.fail(Code::Misaligned,
           cat("this tile of ", w.quoted(from.buffer), " may not start on a row that is a multiple of ", unit),
           cat("the cube core loads ", from.dtype, " in whole fractals: start the tile on such a row"));
  }

  // Fractals of the destination, with both sides padded to squares as `multiply` expects. A count that might
  // be negative would seem to reach into the other version.
  const Expr outer_fractals = w.let("fractals", max(count_of_pieces(outer, side), 0) * (side / kFractalRows));
  const Expr depth_fractals = w.let("fractals", max(count_of_pieces(depth, side), 0) * (side / from.fractal_columns));
  const bool is_left = w.kernel.mem(to.buffer) == Mem::L0A;

  struct Direction {
    Expr count;
    int64_t source_step;  // in elements of the matrix
    bool is_down;
    Expr stride;  // in fractals of the destination
  };
  Direction along_outer{outer_fractals, kFractalRows, !depth_first, is_left ? depth_fractals : 1};
  Direction along_depth{depth_fractals, from.fractal_columns, depth_first, is_left ? 1 : outer_fractals};
  Expr second_fractal;
  if (moves_squares) {
    Direction& halved = size == 1 ? along_outer : along_depth;
    second_fractal = halved.stride;
    halved = {halved.count / 2, side, halved.is_down, halved.stride * 2};
  }
  // The two fractals of a square follow each other in L1 in one direction only.
  const bool repeats_outer = moves_squares ? size == 4 : w.limit(along_outer.count) > w.limit(along_depth.count);
  const Direction& repeated = repeats_outer ? along_outer : along_depth;
  const Direction& looped = repeats_outer ? along_depth : along_outer;

  w.loop(looped.count, [&](const Expr& index) {
    Element dst = to;
    dst.indices.back() = dst.indices.back() + index * looped.stride * fractal;
    const Expr skipped = index * looped.source_step;
    const Element src = from.at(w.kernel, looped.is_down ? skipped : 0, looped.is_down ? 0 : skipped);
    Fields fields = {{load::kRepeat, repeated.count}, {load::kDstGap, max(repeated.stride - 1, 0)}};
    if (moves_squares) {
      fields.emplace_back(load::kDstFractalGap, max(second_fractal - 1, 0));
    } else {
      fields.emplace_back(load::kSrcStride, repeated.is_down ? from.row_step : from.column_step);
      fields.emplace_back(load::kTranspose, depth_first ? 1 : 0);
    }
    w.instr(moves_squares ? Op::LoadDataWithTranspose : Op::LoadData, {dst, src}, fields);
  });
}

void multiply(Writer& w, const Element& c, const Element& a, const Element& b, int64_t rows, const Expr& columns,
              const Expr& depth, const Expr& init) {
  const DType dtype = w.kernel[a.buffer].dtype;
  // 8-bit data is transposed in squares of 32, so that is what the layout of b is padded to.
  const Expr n = size_of(dtype) == 1 ? count_of_pieces(columns, square_side(dtype)) * square_side(dtype) : columns;
  w.instr(Op::Mmad, {c, a, b},
          {{mmad::kM, rows},
           {mmad::kN, n},
           {mmad::kK, depth},
           {mmad::kInit, cast(DType::I32, init)},
           {mmad::kAlignK, size_of(dtype) == 4 ? 1 : 0}});
}

}  // namespace jumar::passes
