#include <algorithm>

#include "ir/queries.h"
#include "passes/analysis/layout.h"
#include "passes/analysis/uses.h"
#include "passes/lowering/fractals.h"
#include "passes/lowering/gemm.h"
#include "passes/lowering/lanewise.h"
#include "passes/lowering/transfer.h"
#include "passes/passes.h"
#include "support/text.h"

namespace jumar::passes {

using namespace ir;

namespace {

/// Sets a whole matrix in L1 to one value.
void fill_l1(Writer& w, const Matrix& matrix, const Expr& value) {
  const Expr typed = cast(matrix.dtype, value);
  const bool is_bytes = size_of(matrix.dtype) == 1;
  const Element start = is_bytes ? Element{flat_view(w.kernel, matrix.buffer, DType::U16), {matrix.base / 2}}
                                 : element_at(w.kernel, matrix.buffer, matrix.base);
  const Expr word = is_bytes ? cast(DType::U16, bitcast(DType::U8, typed)) * constant(DType::U16, 0x101) : typed;
  w.instr(Op::InitConstValue, {start},
          {{fill::kLength, matrix.padded_rows * matrix.padded_columns / block_elements(matrix.dtype)},
           {fill::kValue, word}});
}

/// A copy between GM and one matrix of a cube buffer.
struct MatrixMove {
  Matrix matrix;
  Element global;  ///< Its last index holds the whole offset.
  Expr row_stride;

  Element global_at(const Expr& row, const Expr& column) const {
    Element element = global;
    element.indices.back() = element.indices.back() + row * row_stride + column;
    return element;
  }
};

void for_each_matrix(Writer& w, const Transfer& transfer, const std::function<void(const MatrixMove&)>& action) {
  const Exprs& extents = transfer.local.extents;
  const bool has_columns = extents.back().defined();
  const bool has_rows = extents.size() > 1 && extents[extents.size() - 2].defined();
  const Exprs shape = transfer.local.shape();
  const Exprs strides = region_strides(w.kernel, transfer.global);
  const size_t outer = shape.size() - (has_rows ? 1 : 0) - (has_columns ? 1 : 0);
  if (has_columns && !strides.back().is(1) && !shape.back().is(1)) {
    w.fail(Code::IllegalPath,
           cat("the columns of this tile of ", w.quoted(transfer.global.buffer), " are not next to each other"),
           "the cube core moves whole rows: slice the tensor's last axis, and transpose in the product if need be");
  }
  w.loops({shape.begin(), shape.begin() + static_cast<ptrdiff_t>(outer)}, [&](Exprs at) {
    at.resize(shape.size(), 0);
    const Element start = element_in(transfer.global, at);
    action({Matrix(w.kernel, subregion(transfer.local, at, shape)),
            element_at(w.kernel, start.buffer, offset_of(w.kernel[start.buffer], start.indices)),
            has_rows ? strides[outer] : 1});
  });
}

void load_l1(Writer& w, const MatrixMove& move) {
  const Matrix& to = move.matrix;
  const auto load = [&](const Expr& first, const Expr& rows, const Expr& stride) {
    w.instr(Op::Nd2Nz, {to.at(w.kernel, first, 0), move.global_at(first, 0)},
            {{nd2nz::kRows, rows},
             {nd2nz::kColumns, to.columns},
             {nd2nz::kSrcRowStride, stride},
             {nd2nz::kDstC0Stride, to.column_step * kFractalRows}});
  };
  const bool splits_fractals = to.row_step != 1 && !w.bounds.is_multiple(to.row, kFractalRows);
  const Expr stride_fits = less(move.row_stride, spec_of(Op::Nd2Nz).fields[nd2nz::kSrcRowStride].max + 1);
  w.when(
      splits_fractals ? constant(DType::Bool, 0) : stride_fits,
      [&] {
        const Expr stride = max(move.row_stride, 1);
        if (to.row_step == 1) return load(0, to.rows, stride);
        w.chunks(to.rows, kFractalRows, [&](const Expr& first, const Expr& rows) { load(first, rows, stride); });
      },
      [&] { w.loop(to.rows, [&](const Expr& row) { load(row, 1, 1); }); });
}

void store_l1(Writer& w, const MatrixMove& move) {
  const Matrix& from = move.matrix;
  const int64_t block = from.fractal_columns;
  if (!w.bounds.is_multiple(from.columns, block) || !w.bounds.is_multiple(move.row_stride, block)) {
    w.fail(Code::Misaligned, cat("rows of ", w.quoted(from.buffer), " leave L1 in whole blocks, and these may not be"),
           cat("make the width of the tile and of the tensor multiples of ", block));
  }
  w.loop(from.columns / block, [&](const Expr& strip) {
    w.chunks(from.rows, kFractalRows, [&](const Expr& first, const Expr& rows) {
      w.instr(Op::DataCopy, {move.global_at(first, strip * block), from.at(w.kernel, first, strip * block)},
              {{dma::kBursts, rows}, {dma::kLength, 1}, {dma::kDstGap, max(move.row_stride / block - 1, 0)}});
    });
  });
}

void store_l0c(Writer& w, const MatrixMove& move, bool relu) {
  const Matrix& from = move.matrix;
  w.instr(Op::Fixpipe, {move.global, from.at(w.kernel, 0, 0)},
          {{fixpipe::kColumns, from.columns},
           {fixpipe::kRows, from.rows},
           {fixpipe::kSrcStride, from.padded_rows},
           {fixpipe::kDstStride, max(move.row_stride, 1)},
           {fixpipe::kRelu, relu ? 1 : 0}});
}

void lower_global_copy(Writer& w, const Tile& copy) {
  const Transfer transfer = transfer_of(w, copy);
  if (transfer.inbound && !copy.args.empty()) {
    w.when(transfer.is_short, [&] {
      for_each_matrix(w,
                      {true, transfer.global,
                       subregion(copy.regions[0], Exprs(transfer.local.shape().size(), 0), copy.regions[0].shape())},
                      [&](const MatrixMove& move) { fill_l1(w, move.matrix, copy.args[0]); });
      w.instr(Op::PipeBarrier, {}, {{barrier::kPipe, choice(Pipe::MTE2)}});
    });
  }
  with_atomics(w, copy, [&] {
    for_each_matrix(w, transfer, [&](const MatrixMove& move) {
      if (transfer.inbound) return load_l1(w, move);
      if (w.kernel.mem(move.matrix.buffer) == Mem::L1) return store_l1(w, move);
      store_l0c(w, move, copy.flags.contains(TileFlag::Relu));
    });
  });
}

void lower_copy(Writer& w, const Tile& copy) {
  const BufferId dst = copy.regions[0].buffer;
  const BufferId src = copy.regions[1].buffer;
  const DType to = w.kernel[dst].dtype;
  const DType from = w.kernel[src].dtype;
  if (w.kernel.mem(src) == Mem::L0C ? !fixpipe_converts(from, to) : from != to) {
    w.fail(Code::UnsupportedDtype,
           cat("a copy from ", w.kernel.mem(src), " to ", w.kernel.mem(dst), " cannot turn ", from, " into ", to),
           cat("give ", w.quoted(dst), " the dtype ", from, ", or convert in UB"));
  }
  if (w.kernel.mem(dst) == Mem::GM || w.kernel.mem(src) == Mem::GM) return lower_global_copy(w, copy);

  const Matrix operand(w.kernel, copy.regions[0]);
  const bool is_left = w.kernel.mem(dst) == Mem::L0A;
  load_operand(w, operand_start(w, operand), Matrix(w.kernel, copy.regions[1]),
               is_left ? operand.rows : operand.columns, is_left ? operand.columns : operand.rows,
               is_left == copy.flags.contains(TileFlag::Transpose));
}

void lower_fill(Writer& w, const Map& map) {
  const BufferId buffer = map.target.buffer;
  const Mem mem = w.kernel.mem(buffer);
  const Region region = written_by(map);
  const bool fills_a_box = is_fill(map) && region.shape().size() == map.axes.size();
  const Exprs shape = w.kernel[buffer].shape;
  const size_t outer = shape.size() - std::min<size_t>(shape.size(), 2);
  bool possible = fills_a_box && (mem == Mem::L1 || (mem == Mem::L0C && is_all_zero_bits(map.value)));
  for (size_t axis = outer; possible && axis < shape.size(); ++axis)
    possible = shape[axis].is(1) || region.extents[axis] == shape[axis];
  if (!possible) {
    w.fail(Code::IllegalPath, cat("only the vector unit works on elements, and ", w.quoted(buffer), " is in ", mem),
           "compute in a UB buffer and copy; the cube core can only fill whole matrices, in L0C only with zeros");
  }
  Exprs counts;
  for (size_t axis = 0; axis < outer; ++axis)
    counts.push_back(region.extents[axis].defined() ? region.extents[axis] : 1);
  w.loops(counts, [&](const Exprs& at) {
    Region one = region;
    for (size_t axis = 0; axis < outer; ++axis) one.origin[axis] = one.origin[axis] + at[axis];
    mem == Mem::L1 ? fill_l1(w, Matrix(w.kernel, one), map.value) : clear_accumulator(w, Matrix(w.kernel, one));
  });
}

}  // namespace

void lower_cube(Kernel& kernel, Context& context) {
  lower_each(kernel, context.options, [](Stmt& stmt, Writer& w) {
    bool on_cube = false;
    for_each_reference(stmt,
                       [&](const Reference& r) { on_cube |= owner_of(w.kernel.mem(r.buffer)) == CoreKind::Cube; });
    if (const Tile* gemm = as_tile(stmt, TileKind::Gemm)) {
      lower_gemm(w, *gemm);
    } else if (const Tile* copy = as_tile(stmt, TileKind::Copy); copy != nullptr && on_cube) {
      lower_copy(w, *copy);
    } else if (const auto* map = stmt.as<Map>(); map != nullptr && on_cube) {
      lower_fill(w, *map);
    } else {
      return false;
    }
    return true;
  });
}

}  // namespace jumar::passes
