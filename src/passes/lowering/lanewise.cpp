#include "passes/lowering/lanewise.h"

#include <algorithm>

#include "passes/analysis/layout.h"
#include "support/arithmetic.h"

namespace jumar::passes {

using namespace ir;

namespace {

class LanewiseWriter {
 public:
  LanewiseWriter(Writer& w, Op op, const std::vector<Rows>& operands, const Fields& extra)
      : w_(w), op_(op), operands_(operands), extra_(extra) {
    for (const Rows& rows : operands) lanes_per_repeat_ = std::min(lanes_per_repeat_, repeat_elements(dtype_of(rows)));
  }

  void write(const TileShape& shape) {
    const int64_t pitch = operands_[0].row_stride;
    const bool same_pitch = all([&](const Rows& rows) { return rows.row_stride == pitch && !rows.is_splat; });
    if (shape.rows.is(1)) return one_row(0, shape.lanes);
    if (same_pitch && shape.lanes.is(pitch)) return one_row(0, shape.rows * pitch);
    if (same_pitch && all([](const Rows& rows) { return rows.is_temporary; })) return one_row(0, shape.rows * pitch);

    const int64_t rows = w_.limit(shape.rows);
    const bool strides_fit = all([&](const Rows& operand) { return blocks_per_row(operand) <= kMaxRepeats; });
    if (strides_fit && ceil_div(w_.limit(shape.lanes), lanes_per_repeat_) * ceil_div(rows, kMaxRepeats) <= rows) {
      repeat_over_rows(shape);
    } else {
      w_.loop(shape.rows, [&](const Expr& row) { one_row(row, shape.lanes); });
    }
  }

 private:
  template <typename Test>
  bool all(Test test) const {
    return std::ranges::all_of(operands_, test);
  }
  DType dtype_of(const Rows& rows) const { return w_.kernel[rows.buffer].dtype; }
  int64_t blocks_per_row(const Rows& rows) const { return rows.row_stride / block_elements(dtype_of(rows)); }

  void repeat_over_rows(const TileShape& shape) {
    w_.chunks(shape.rows, kMaxRepeats, [&](const Expr& row, const Expr& rows) {
      w_.chunks(shape.lanes, lanes_per_repeat_,
                [&](const Expr& lane, const Expr& lanes) { masked(row, lane, lanes, rows, true); });
    });
  }

  void one_row(const Expr& row, const Expr& lanes) {
    // Copy is the one instruction without a count overload.
    if (op_ != Op::Copy && all([](const Rows& rows) { return !rows.is_splat; })) {
      Fields fields = extra_;
      fields.emplace_back(vec::kMask, max(lanes, 0));
      return w_.instr(op_, starts(row, 0), fields);
    }
    const Expr full = w_.bounds.simplify(lanes / lanes_per_repeat_);
    const Expr tail = w_.bounds.simplify(lanes % lanes_per_repeat_);
    w_.chunks(full, kMaxRepeats, [&](const Expr& first, const Expr& repeats) {
      masked(row, first * lanes_per_repeat_, lanes_per_repeat_, repeats, false);
    });
    w_.when(less(0, tail), [&] { masked(row, full * lanes_per_repeat_, tail, 1, false); });
  }

  void masked(const Expr& row, const Expr& lane, const Expr& lanes, const Expr& repeats, bool down_rows) {
    Fields fields = extra_;
    fields.insert(fields.end(),
                  {{vec::kMaskMode, choice(MaskMode::Lanes)}, {vec::kMask, lanes}, {vec::kRepeat, repeats}});
    for (int i = 0; i < std::ssize(operands_); ++i) {
      const Rows& rows = operands_[i];
      const int64_t along_row = rows.is_splat ? 0 : lanes_per_repeat_ / block_elements(dtype_of(rows));
      fields.emplace_back(vec::kDstBlock + 2 * i, rows.is_splat ? 0 : 1);
      fields.emplace_back(vec::kDstRepeat + 2 * i, down_rows ? blocks_per_row(rows) : along_row);
    }
    w_.instr(op_, starts(row, lane), fields);
  }

  std::vector<Element> starts(const Expr& row, const Expr& lane) const {
    std::vector<Element> elements;
    elements.reserve(operands_.size());
    for (const Rows& rows : operands_) {
      elements.push_back(
          element_at(w_.kernel, rows.buffer, rows.offset + row * rows.row_stride + (rows.is_splat ? 0 : lane)));
    }
    return elements;
  }

  Writer& w_;
  const Op op_;
  const std::vector<Rows>& operands_;
  const Fields& extra_;
  int64_t lanes_per_repeat_ = kRepeatBytes;
};

}  // namespace

BufferId flat_view(Kernel& kernel, BufferId buffer, DType dtype) {
  return kernel[buffer].dtype == dtype ? buffer
                                       : kernel.view(buffer, dtype, {kernel.storage_bytes(buffer) / size_of(dtype)});
}

Rows reinterpreted(Kernel& kernel, const Rows& rows, DType dtype) {
  const int64_t from = size_of(kernel[rows.buffer].dtype);
  const int64_t to = size_of(dtype);
  Rows other = rows;
  other.buffer = flat_view(kernel, rows.buffer, dtype);
  other.offset = from >= to ? rows.offset * (from / to) : rows.offset / (to / from);
  other.row_stride = rows.row_stride * from / to;
  return other;
}

void emit_lanewise(Writer& w, Op op, const std::vector<Rows>& operands, const TileShape& shape, const Fields& extra) {
  LanewiseWriter(w, op, operands, extra).write(shape);
}

}  // namespace jumar::passes
