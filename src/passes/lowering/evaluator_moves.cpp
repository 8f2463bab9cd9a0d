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
  if (!spec_of(Op::Duplicate).dtypes.contains(dtype)) return uniform_by_words(value, into);
  const int64_t block = block_elements(dtype);
  Rows rows = into ? *into : Rows{w_.scratch("scalar", dtype, {block}), 0};
  emit_lanewise(w_, Op::Duplicate, {rows}, into ? shape_ : TileShape{1, block}, {{vec::kScalar, value}});
  rows.is_splat = !into;
  return rows;
}

/// Duplicate has no 8- or 64-bit form, but the value may be a repeated 16-bit pattern.
Rows Evaluator::uniform_by_words(const Expr& value, const Target& into) {
  const DType dtype = value.dtype();
  constexpr Bits kEveryWord = 0x0001000100010001;
  const bool is_byte = size_of(dtype) == 1;
  if (!is_byte && (value.kind() != ExprKind::Const || value->bits != (value->bits & 0xffff) * kEveryWord)) {
    return by_scalar_loops(value, into);
  }
  Rows rows = destination(dtype, into && is_whole_words(dtype) ? into : std::nullopt);
  const Expr word = is_byte ? cast(DType::I32, bitcast(DType::U8, value)) * 0x101 : value;
  emit_lanewise(w_, Op::Duplicate, {reinterpreted(w_.kernel, rows, DType::U16)}, in_words(dtype),
                {{vec::kScalar, cast(DType::U16, word)}});
  return rows;
}

bool Evaluator::is_whole_words(DType dtype) const { return w_.bounds.is_multiple(shape_.lanes * size_of(dtype), 2); }

TileShape Evaluator::in_words(DType dtype) const {
  const Expr words = size_of(dtype) == 1 ? count_of_pieces(shape_.lanes, 2) : shape_.lanes * (size_of(dtype) / 2);
  return {shape_.rows, w_.bounds.simplify(words)};
}

/// Computes one value per row, and fills a block with each.
Rows Evaluator::spread_column(const Expr& expr) {
  const Rows column = single_row(*row_, shape_.rows).tile(expr);
  const int64_t block = block_elements(expr.dtype());
  const BufferId spread = w_.scratch("spread", expr.dtype(), {round_up(max_rows_, kBlocksPerRepeat) * block});
  // An even number of repeats keeps 16-bit sources aligned.
  w_.chunks(count_of_pieces(shape_.rows, kBlocksPerRepeat), round_down(kMaxRepeats, 2),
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
  const bool ascends = std::ranges::all_of(along_row.terms, [&](const Linear::Term& term) {
    return term.factor > 0 && w_.bounds.range(term.atom).min >= 0;
  });
  if (!ascends || w_.bounds.range(base.to_expr()).min < 0) along_row.add(std::exchange(base, {}));

  Linear bytes;
  bytes.add(along_row, size_of(dtype));
  const Expr scaled = along_row.terms.size() == 1 ? bytes.to_expr() : along_row.to_expr() * size_of(dtype);
  const Rows offsets = reinterpreted(w_.kernel, tile(scaled), DType::U32);
  const Expr base_bytes = scalarised(base.to_expr() * size_of(dtype));
  const bool overlaps = into && w_.kernel.root(into->buffer) == w_.kernel.root(load->buffer);
  Rows result = destination(dtype, overlaps ? std::nullopt : into);
  const bool at_once =
      row_ && shape_.lanes.is(pitch_) && is_dense(offsets) && is_dense(result) && !uses(base_bytes, *row_);
  const Expr count = max(at_once ? shape_.rows * pitch_ : shape_.lanes, 0);
  w_.loop(at_once ? 1 : shape_.rows, [&](const Expr& row) {
    w_.instr(Op::Gather, {start_of(result, row), element_at(w_.kernel, load->buffer, 0), start_of(offsets, row)},
             {{vec::kMask, count}, {vec::kScalar, row_ ? substitute(base_bytes, *row_, row) : base_bytes}});
  });
  return result;
}

void Evaluator::move(const Rows& to, const Rows& from) {
  const DType dtype = dtype_of(to);
  const int64_t block = block_elements(dtype);
  const bool contiguous =
      !from.is_splat && (!row_ || (shape_.lanes.is(to.row_stride) && from.row_stride == to.row_stride));
  if (const Expr count = shape_.rows * shape_.lanes; contiguous && w_.bounds.is_multiple(count, block)) {
    return w_.instr(Op::DataCopy, {start_of(to), start_of(from)}, {{dma::kElements, max(count, 0)}});
  }
  if (spec_of(Op::Copy).dtypes.contains(dtype)) return emit_lanewise(w_, Op::Copy, {to, from}, shape_);
  const auto as = [&](DType other, const Rows& rows) { return reinterpreted(w_.kernel, rows, other); };
  if (is_whole_words(dtype))
    return emit_lanewise(w_, Op::Copy, {as(DType::U16, to), as(DType::U16, from)}, in_words(dtype));
  // Only Cast writes single bytes.
  const Rows wide = temporary(DType::F16);
  emit_lanewise(w_, Op::Cast, {wide, as(DType::U8, from)}, shape_);
  emit_lanewise(w_, Op::Cast, {as(DType::U8, to), wide}, shape_);
}

void Evaluator::scalar_loops(BufferId buffer, const Expr& offset, const Expr& value) {
  const Expr plain_value = scalarised(value);
  const Expr plain_offset = scalarised(offset);
  w_.on_scalar_unit([&] {
    w_.loops({shape_.rows, shape_.lanes}, [&](const Exprs& at) {
      const auto here = [&](const Expr& expr) {
        return substitute(row_ ? substitute(expr, *row_, at[0]) : expr, lane_, at[1]);
      };
      w_.emit(Store{element_at(w_.kernel, buffer, here(plain_offset)), here(plain_value)});
    });
  });
}

}  // namespace jumar::passes
