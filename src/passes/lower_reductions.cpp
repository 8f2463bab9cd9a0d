#include <algorithm>
#include <bit>
#include <cmath>

#include "passes/analysis/layout.h"
#include "passes/lowering/transfer.h"
#include "passes/passes.h"
#include "support/arithmetic.h"
#include "support/text.h"

namespace jumar::passes {

using namespace ir;

namespace {

struct Reducer {
  TileKind kind;
  ExprKind combine;
  double identity;
  std::optional<Op> whole_repeat;
};

constexpr Reducer kReducers[] = {
    {TileKind::ReduceSum, ExprKind::Add, 0, Op::WholeReduceSum},
    {TileKind::ReduceMax, ExprKind::Max, -HUGE_VAL, Op::WholeReduceMax},
    {TileKind::ReduceMin, ExprKind::Min, HUGE_VAL, Op::WholeReduceMin},
    {TileKind::ReduceProd, ExprKind::Mul, 1, std::nullopt},
};

/// `region` with one of its axes fixed at `index`.
Region indexed(Region region, size_t axis, const Expr& index) {
  for (size_t i = 0; i < region.extents.size(); ++i) {
    if (region.extents[i].defined() && axis-- == 0) {
      region.origin[i] = region.origin[i] + index;
      region.extents[i] = Expr();
      break;
    }
  }
  return region;
}

/// `count` slices of `region` along one of its axes.
Region slices(const Region& region, size_t axis, const Expr& first, const Expr& count) {
  Exprs shape = region.shape();
  Exprs start(shape.size(), 0);
  start[axis] = first;
  shape[axis] = count;
  return subregion(region, start, shape);
}

/// Up to this many slices are combined in one expression.
constexpr int64_t kFewSlices = 4;

class ReductionLowering {
 public:
  ReductionLowering(Writer& writer, const Reducer& reducer, DType dtype)
      : w_(writer), reducer_(reducer), dtype_(dtype) {
    // Long 16-bit sums lose too much, and bfloat16 has no arithmetic at all.
    const bool rounds = reducer.combine == ExprKind::Add || reducer.combine == ExprKind::Mul;
    if (dtype == DType::BF16 || (dtype == DType::F16 && rounds)) dtype_ = DType::F32;
  }

  void lower(Region dst, Region src, bool accumulate) {
    for (size_t axis = src.shape().size(); axis-- > 0;) {
      if (!src.shape()[axis].is(1)) continue;
      src = indexed(src, axis, 0);
      dst = indexed(dst, axis, 0);
    }
    std::vector<size_t> reduced;
    for (size_t axis = 0; axis < dst.shape().size(); ++axis) {
      if (dst.shape()[axis].is(1)) reduced.push_back(axis);
    }
    if (reduced.empty()) return deliver(dst, {src}, accumulate);

    // Outer axes go first: they take only elementwise work.
    const size_t axis = reduced.front();
    const bool is_last = reduced.size() == 1;
    const Region kept = indexed(dst, axis, 0);
    const bool overlaps = w_.kernel.root(dst.buffer) == w_.kernel.root(src.buffer);
    const Region result =
        is_last && !overlaps ? kept : w_.scratch_tile("partial", dtype_, indexed(src, axis, 0).shape());
    const bool folds_in = accumulate && result.buffer == dst.buffer;
    if (axis + 1 == src.shape().size()) {
      reduce_lanes(result, src, folds_in);
    } else {
      reduce_rows(result, src, axis, folds_in);
    }
    if (result.buffer != dst.buffer) lower(kept, result, accumulate);
  }

 private:
  void fill_with_identity(const Region& region) { w_.fill(region, float_constant(dtype_, reducer_.identity)); }

  /// Gives `dst` the combination of `parts`, element by element.
  void deliver(const Region& dst, std::vector<Region> parts, bool accumulate) {
    if (accumulate) parts.insert(parts.begin(), dst);
    w_.assign(dst, [&](const Exprs& at) {
      Expr value = w_.read(parts[0], at);
      for (size_t i = 1; i < parts.size(); ++i) {
        value = apply(reducer_.combine, {cast(dtype_, value), cast(dtype_, w_.read(parts[i], at))});
      }
      return value;
    });
  }

  /// For a short axis of constant length.
  void combine_slices(const Region& dst, const Region& src, size_t axis, bool accumulate) {
    std::vector<Region> parts;
    for (int64_t i = 0; i < *src.shape()[axis].as_int(); ++i) parts.push_back(indexed(src, axis, i));
    deliver(dst, std::move(parts), accumulate);
  }

  /// How many slices along `axis` fit in scratch.
  int64_t room_for(const Region& src, size_t axis) const {
    const Exprs shape = src.shape();
    int64_t room = w_.options.scratch_bytes / size_of(dtype_);
    for (size_t i = 0; i < shape.size(); ++i) {
      const int64_t unit = i + 1 == shape.size() ? block_elements(dtype_) : 1;
      if (i != axis) room /= round_up(std::max<int64_t>(w_.limit(shape[i]), 1), unit);
    }
    return room;
  }

  void reduce_rows(const Region& dst, const Region& src, size_t axis, bool accumulate) {
    if (const int64_t rows = src.shape()[axis].as_int().value_or(0); rows > 0 && rows <= kFewSlices) {
      return combine_slices(dst, src, axis, accumulate);
    }
    if (room_for(src, axis) >= kFewSlices) return combine_slices(dst, fold(src, axis, 2), axis, accumulate);

    // Rows so long that an instruction for each costs nothing.
    const bool in_place = w_.kernel[dst.buffer].dtype == dtype_;
    const Region total = in_place ? dst : w_.scratch_tile("total", dtype_, dst.shape());
    if (!in_place || !accumulate) fill_with_identity(total);
    w_.loop(src.shape()[axis], [&](const Expr& row) { deliver(total, {indexed(src, axis, row)}, true); });
    if (!in_place) deliver(dst, {total}, accumulate);
  }

  void reduce_lanes(const Region& dst, const Region& src, bool accumulate) {
    const Exprs shape = src.shape();
    if (shape.size() > 2) {
      return w_.loop(shape[0], [&](const Expr& index) {
        reduce_lanes(indexed(dst, 0, index), indexed(src, 0, index), accumulate);
      });
    }
    if (shape.size() == 1 || is_ready(src)) return reduce_tile(dst, src, accumulate);
    const int64_t rows = std::max<int64_t>(w_.options.scratch_bytes / kRepeatBytes, 1);
    w_.chunks(shape[0], rows, [&](const Expr& first, const Expr& count) {
      reduce_tile(slices(dst, 0, first, count), slices(src, 0, first, count), accumulate);
    });
  }

  bool has_instruction() const {
    return reducer_.whole_repeat && spec_of(*reducer_.whole_repeat).dtypes.contains(dtype_);
  }

  /// Whether each row is one repeat, as it lies.
  bool is_ready(const Region& src) const {
    const Buffer& buffer = w_.kernel[src.buffer];
    const Exprs strides = region_strides(w_.kernel, src);
    const Range lanes = w_.bounds.range(src.shape().back());
    const int64_t block = block_elements(dtype_);
    return has_instruction() && buffer.dtype == dtype_ && lanes.min > 0 && lanes.max <= repeat_elements(dtype_) &&
           strides.back().is(1) && (strides.size() == 1 || w_.bounds.is_multiple(strides[0], block)) &&
           w_.bounds.is_multiple(offset_of(buffer, src.origin), block);
  }

  /// A scratch tile with the same result, whose length along `axis` is `narrow` or, if that is less, the source's.
  Region fold(const Region& src, size_t axis, int64_t narrow) {
    Exprs shape = src.shape();
    const Expr length = shape[axis];
    const int64_t longest = std::max<int64_t>(w_.limit(length), 1);
    const auto halved =
        static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(std::min(longest / 2, room_for(src, axis)))));
    int64_t width = std::max(halved, std::min(narrow, longest));
    shape[axis] = width;
    const Region tile = w_.scratch_tile("folded", dtype_, shape);

    const int64_t parts = std::clamp<int64_t>(w_.bounds.range(length).min / width, 0, 2);
    std::vector<Region> first_parts(parts);
    for (int64_t i = 0; i < parts; ++i) first_parts[i] = slices(src, axis, i * width, width);
    parts > 0 ? deliver(tile, first_parts, false) : fill_with_identity(tile);
    w_.chunks(length - parts * width, width, [&](const Expr& first, const Expr& count) {
      deliver(slices(tile, axis, 0, count), {slices(src, axis, first + parts * width, count)}, true);
    });
    for (; width > narrow; width /= 2) {
      deliver(slices(tile, axis, 0, width / 2), {slices(tile, axis, width / 2, width / 2)}, true);
    }
    return slices(tile, axis, 0, width);
  }

  /// `src` has one or two axes, and `dst` one fewer.
  void reduce_tile(const Region& dst, const Region& src, bool accumulate) {
    const size_t lanes = dst.shape().size();
    // Within a block, halves are not aligned: it is quicker to gather each column.
    if (!has_instruction()) return combine_slices(dst, fold(src, lanes, block_elements(dtype_)), lanes, accumulate);

    const Region tile = is_ready(src) ? src : fold(src, lanes, repeat_elements(dtype_));
    const bool has_rows = !dst.shape().empty();
    const bool direct = !accumulate && w_.kernel[dst.buffer].dtype == dtype_;
    const Region result = direct ? dst : w_.scratch_tile("reduced", dtype_, dst.shape());
    w_.chunks(has_rows ? dst.shape()[0] : 1, kMaxRepeats, [&](const Expr& first, const Expr& count) {
      Fields fields = {
          {vec::kMaskMode, choice(MaskMode::Lanes)}, {vec::kMask, tile.shape().back()}, {vec::kRepeat, count}};
      if (has_rows) {
        fields.emplace_back(vec::kDstRepeat, region_strides(w_.kernel, result)[0]);
        fields.emplace_back(vec::kSrc0Repeat, region_strides(w_.kernel, tile)[0] / block_elements(dtype_));
      }
      w_.instr(*reducer_.whole_repeat, {element_in(result, Exprs{first}), element_in(tile, Exprs{first, 0})}, fields);
    });
    if (!direct) deliver(dst, {result}, accumulate);
  }

  Writer& w_;
  const Reducer& reducer_;
  DType dtype_;  ///< That the work is done in.
};

}  // namespace

void lower_reductions(Kernel& kernel, Context& context) {
  lower_each(kernel, context.options, [](Stmt& stmt, Writer& w) {
    const auto* tile = stmt.as<Tile>();
    const auto* reducer = std::find_if(std::begin(kReducers), std::end(kReducers),
                                       [&](const Reducer& r) { return tile != nullptr && r.kind == tile->kind; });
    if (reducer == std::end(kReducers)) return false;
    for (const Region& region : tile->regions) {
      if (w.kernel.mem(region.buffer) == Mem::UB) continue;
      w.fail(Code::IllegalPath,
             cat("only the vector unit reduces, and ", w.quoted(region.buffer), " is in ", w.kernel.mem(region.buffer)),
             "copy it to a UB buffer first");
    }
    const Region dst = w.bounded(tile->regions[0]);
    ReductionLowering(w, *reducer, w.kernel[tile->regions[1].buffer].dtype)
        .lower(dst, w.bounded(tile->regions[1]), tile->flags.contains(TileFlag::Accumulate));
    return true;
  });
}

}  // namespace jumar::passes
