#include <algorithm>

#include "ir/walk.h"
#include "passes/analysis/layout.h"
#include "passes/lowering/evaluator.h"
#include "support/arithmetic.h"

namespace jumar::passes {

using namespace ir;

/// None unless the vector unit can walk these elements as they lie.
std::optional<Rows> Evaluator::rows_at(BufferId buffer, const Expr& offset) const {
  std::vector<VarId> axes = {lane_};
  if (row_) axes.push_back(*row_);
  const std::optional<Affine> affine = affine_in(offset, axes);
  if (!affine || affine->strides[0] != 1) return std::nullopt;
  const int64_t block = block_elements(w_.kernel[buffer].dtype);
  const int64_t row_stride = row_ ? affine->strides[1] : 0;
  const Expr start = w_.bounds.simplify(cast(DType::I32, affine->offset));
  const bool is_aligned = w_.bounds.is_multiple(start, block) || (as_written_ && !row_);
  if (!is_aligned || row_stride < 0 || row_stride % block != 0) return std::nullopt;
  return Rows{buffer, start, row_stride};
}

Rows Evaluator::uniform(const Expr& expr, const Target& into) {
  const DType dtype = expr.dtype();
  const Expr value = w_.let("scalar", scalarised(expr));
  // Duplicate has no 8- or 64-bit form, but a constant may be a repeated 16-bit pattern.
  const bool by_words = !spec_of(Op::Duplicate).dtypes.contains(dtype);
  const Bits word = (size_of(dtype) == 1 ? value->bits * 0x101 : value->bits) & 0xffff;
  if (by_words &&
      (value.kind() != ExprKind::Const || (size_of(dtype) == 8 && value->bits != word * 0x0001000100010001) ||
       (into && !w_.bounds.is_multiple(shape_.lanes * size_of(dtype), 2)))) {
    return by_scalar_loops(value, into);
  }
  const bool as_block = !into && !by_words;
  Rows rows = as_block ? Rows{w_.scratch("scalar", dtype, {block_elements(dtype)}), 0} : destination(dtype, into);
  TileShape shape = as_block ? TileShape{1, block_elements(dtype)} : shape_;
  if (by_words) shape.lanes = w_.bounds.simplify((shape.lanes * size_of(dtype) + 1) / 2);
  emit_lanewise(w_, Op::Duplicate, {by_words ? reinterpreted(w_.kernel, rows, DType::U16) : rows}, shape,
                {{vec::kScalar, by_words ? constant_of_bits(DType::U16, word) : value}});
  rows.is_splat = as_block;
  return rows;
}

/// Computes one value per row, and fills a block with each.
Rows Evaluator::spread_column(const Expr& expr) {
  const Rows column = single_row(*row_, shape_.rows).tile(expr);
  const int64_t block = block_elements(expr.dtype());
  const BufferId spread = w_.scratch("spread", expr.dtype(), {round_up(max_rows_, kBlocksPerRepeat) * block});
  // An even number of repeats keeps 16-bit sources aligned.
  w_.chunks((shape_.rows + (kBlocksPerRepeat - 1)) / kBlocksPerRepeat, round_down(kMaxRepeats, 2),
            [&](const Expr& first, const Expr& repeats) {
              const Expr row = first * kBlocksPerRepeat;
              w_.instr(Op::Brcb,
                       {element_at(w_.kernel, spread, row * block),
                        element_at(w_.kernel, column.buffer, column.offset + row)},
                       {{vec::kRepeat, repeats}});
            });
  return {spread, 0, block, true};
}

Rows Evaluator::gather(const Expr& load, const Target& into) {
  const DType dtype = load.dtype();
  if (!spec_of(Op::Gather).dtypes.contains(dtype)) return by_scalar_loops(load, into);

  // What is the same along a row goes in the base address, so that all rows can often share one vector of offsets.
  const Linear index = linearize_index(offset_of(w_.kernel[load->buffer], load->args));
  Linear along_row;
  Linear base{.constant = index.constant};
  for (const auto& [atom, factor] : index.terms) (uses(atom, lane_) ? along_row : base).add(atom, factor);
  const bool ascends = std::all_of(along_row.terms.begin(), along_row.terms.end(), [&](const Linear::Term& term) {
    return term.factor > 0 && w_.bounds.range(term.atom).min >= 0;
  });
  if (!ascends || w_.bounds.range(base.to_expr()).min < 0) along_row.add(std::exchange(base, {}));

  const Expr bytes = along_row.to_expr() * size_of(dtype);
  const Rows offsets = reinterpreted(w_.kernel, tile(bytes), DType::U32);
  const Expr base_bytes = scalarised(base.to_expr() * size_of(dtype));
  const bool overlaps = into && w_.kernel.root(into->buffer) == w_.kernel.root(load->buffer);
  Rows result = destination(dtype, overlaps ? std::nullopt : into);
  w_.loop(shape_.rows, [&](const Expr& row) {
    const auto row_of = [&](const Rows& rows) {
      return element_at(w_.kernel, rows.buffer, rows.offset + row * rows.row_stride);
    };
    w_.instr(
        Op::Gather, {row_of(result), element_at(w_.kernel, load->buffer, 0), row_of(offsets)},
        {{vec::kMask, max(shape_.lanes, 0)}, {vec::kScalar, row_ ? substitute(base_bytes, *row_, row) : base_bytes}});
  });
  return result;
}

void Evaluator::move(const Rows& to, const Rows& from) {
  const DType dtype = dtype_of(to);
  const int64_t block = block_elements(dtype);
  const bool contiguous =
      !from.is_splat && (!row_ || (shape_.lanes.is(to.row_stride) && from.row_stride == to.row_stride));
  if (const Expr count = shape_.rows * shape_.lanes; contiguous && w_.bounds.is_multiple(count, block)) {
    return w_.instr(Op::DataCopy,
                    {element_at(w_.kernel, to.buffer, to.offset), element_at(w_.kernel, from.buffer, from.offset)},
                    {{dma::kElements, max(count, 0)}});
  }
  if (spec_of(Op::Copy).dtypes.contains(dtype)) return emit_lanewise(w_, Op::Copy, {to, from}, shape_);
  if (!w_.bounds.is_multiple(shape_.lanes * size_of(dtype), 2))
    return scalar_loops(to.buffer, offset_in(to), element_of(from));
  emit_lanewise(w_, Op::Copy, {reinterpreted(w_.kernel, to, DType::U16), reinterpreted(w_.kernel, from, DType::U16)},
                {shape_.rows, w_.bounds.simplify(shape_.lanes * size_of(dtype) / 2)});
}

void Evaluator::scalar_loops(BufferId buffer, const Expr& offset, const Expr& value) {
  const Expr plain_value = scalarised(value);
  const Expr plain_offset = scalarised(offset);
  const auto write = [&] {
    w_.loops({shape_.rows, shape_.lanes}, [&](const Exprs& at) {
      const auto here = [&](const Expr& expr) {
        return substitute(row_ ? substitute(expr, *row_, at[0]) : expr, lane_, at[1]);
      };
      w_.emit(Store{element_at(w_.kernel, buffer, here(plain_offset)), here(plain_value)});
    });
  };
  // Otherwise `insert_sync` orders the scalar unit anyway.
  if (w_.options.strict) return w_.in_place_of(Pipe::V, Pipe::S, write);
  write();
}

}  // namespace jumar::passes
